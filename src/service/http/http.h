/* What the parts of the HTTP service share. For the loop's thread, but for the atomic members and
 * those that never change. */
#pragma once

#include <microhttpd.h>

#include "service/daemon.h"
#include "service/http/resends.h"
#include "service/thread_pool.h"

#define HTTP_ORIGIN "http" /* What its writes count under in the stats. */

struct http {
    struct daemon *daemon;
    const struct options *options; /* Those that it started with. */
    bool is_loopback;
    struct MHD_Daemon *server;
    struct crew *writers, *readers;
    struct streams *streams;
    struct resends resends; /* For the writers. */

    int owed_answers; /* To writes that may have been committed. A stop waits for them. */
    atomic_size_t body_bytes, reply_bytes;
    atomic_int subscribers;
    atomic_llong answers[6]; /* By the first digit of their status. */

    uv_poll_t poll;
    uv_timer_t timer, deadline;
    uv_idle_t soon;
    int open_handles;
    bool holds;
};

static inline bool http_is_stopping(const struct http *http)
{
    return stop_is_requested(&http->daemon->stop);
}

/* Lets a suspended connection go on. */
void http_resume(struct http *http, struct MHD_Connection *connection);
