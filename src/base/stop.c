#include "base/stop.h"

#include <poll.h>
#include <stddef.h>

bool stop_is_requested(const struct stop *stop)
{
    if (stop != NULL && stop->has_left != NULL && atomic_load(&stop->since_ns) == 0 &&
        stop->has_left(stop->fd)) {
        stop_request((struct stop *)stop);
    }
    return stop != NULL && atomic_load(&stop->since_ns) != 0;
}

bool stop_is_overdue(const struct stop *stop)
{
    return stop_is_requested(stop) &&
           clock_steady_ns() - atomic_load(&stop->since_ns) >= DRAIN_MS * MILLISECOND_NS;
}

bool stop_peer_has_hung_up(int fd)
{
    return poll(&(struct pollfd){fd, POLLRDHUP, 0}, 1, 0) > 0;
}
