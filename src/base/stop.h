/* A stop flag that a signal handler or another thread may set. Zeroed means no stop is
 * requested. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

#define DRAIN_MS 5000 /* How long pipes and sockets are still read after a stop request. */

struct stop {
    atomic_llong since_ns;

    /* Optional. The work is for the client on socket `fd`, and stops if that client disconnects. */
    bool (*has_left)(int fd);
    int fd;
};

static inline void stop_request(struct stop *stop)
{
    atomic_compare_exchange_strong(&stop->since_ns, &(long long){0}, clock_steady_ns());
}

/* Both accept NULL. A stop is overdue DRAIN_MS after it was requested. */
bool stop_is_requested(const struct stop *stop);
bool stop_is_overdue(const struct stop *stop);

/* Whether the other end of a socket has closed it, or will send no more. */
bool stop_peer_has_hung_up(int fd);
