/* A request to stop, which a signal handler or another thread may make. Zeroed, there is none. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "system/clock.h"

#define DRAIN_MS 5000 /* How long what cannot be read again is still read after a stop. */

struct stop {
    atomic_llong since_ns;
};

static inline void stop_request(struct stop *stop)
{
    atomic_compare_exchange_strong(&stop->since_ns, &(long long){0}, clock_steady_ns());
}

/* Both accept NULL. */
static inline bool stop_is_requested(const struct stop *stop)
{
    return stop != NULL && atomic_load(&stop->since_ns) != 0;
}

static inline bool stop_is_overdue(const struct stop *stop)
{
    return stop_is_requested(stop) &&
           clock_steady_ns() - atomic_load(&stop->since_ns) >= DRAIN_MS * MILLISECOND_NS;
}
