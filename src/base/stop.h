/* A request to stop, which a signal handler or another thread may make. Zeroed, there is none. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

#define DRAIN_MS 5000 /* How long what cannot be read again is still read after a stop. */

struct stop {
    atomic_llong since_ns;

    /* If it is set, the work is for the client of this socket, whose leaving is a request too. */
    bool (*has_left)(int fd);
    int fd;
};

static inline void stop_request(struct stop *stop)
{
    atomic_compare_exchange_strong(&stop->since_ns, &(long long){0}, clock_steady_ns());
}

/* Both accept NULL. */
bool stop_is_requested(const struct stop *stop);
bool stop_is_overdue(const struct stop *stop);

/* Whether the other end of a socket has closed it, or will send no more. */
bool stop_peer_has_hung_up(int fd);
