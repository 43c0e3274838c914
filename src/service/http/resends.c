#include "service/http/resends.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#define REMEMBERED_NS (600 * SECOND_NS)
#define POLL_NS (100 * MILLISECOND_NS)

/* A client that half-closes right after its request still reads the response. One that closes later
 * than this has given up. */
#define HALF_CLOSE_MS 200

bool resends_client_has_left(int fd)
{
    struct tcp_info info;
    return stop_peer_has_hung_up(fd) &&
           (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) != 0 ||
            info.tcpi_last_data_recv >= HALF_CLOSE_MS);
}

static bool is_being_stored(const struct resends *resends, uint64_t hash)
{
    const struct write_attempt *other;
    LIST_FOREACH (other, &resends->running, link) {
        if (other->hash == hash && stop_is_requested(other->stop)) {
            return true;
        }
    }
    return false;
}

bool resends_begin(struct resends *resends, struct write_attempt *attempt, struct counts *counts)
{
    bool is_stored = false;
    pthread_mutex_lock(&resends->mutex);
    while (is_being_stored(resends, attempt->hash) && !stop_is_requested(attempt->stop)) {
        clock_wait_until(&resends->ended, &resends->mutex, clock_steady_ns() + POLL_NS);
    }
    int64_t now_ns = clock_steady_ns();
    for (size_t i = 0; !is_stored && i < UNANSWERED_MAX; i++) {
        struct unanswered_request *write = &resends->unanswered[i];
        is_stored = write->hash == attempt->hash && write->until_ns > now_ns;
        if (is_stored) {
            *counts = write->counts;
            write->until_ns = 0;
        }
    }
    LIST_INSERT_HEAD(&resends->running, attempt, link);
    pthread_mutex_unlock(&resends->mutex);
    return is_stored;
}

void resends_end(struct resends *resends, struct write_attempt *attempt,
                 const struct counts *stored)
{
    pthread_mutex_lock(&resends->mutex);
    LIST_REMOVE(attempt, link);
    if (stored != NULL && stop_is_requested(attempt->stop)) {
        resends->unanswered[resends->next++ % UNANSWERED_MAX] =
            (struct unanswered_request){attempt->hash, clock_steady_ns() + REMEMBERED_NS, *stored};
    }
    pthread_cond_broadcast(&resends->ended);
    pthread_mutex_unlock(&resends->mutex);
}
