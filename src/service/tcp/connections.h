/* The clients of the tick listeners: moves bytes between each socket and its session of the wire
 * protocol. For the loop's thread. */
#pragma once

#include <uv.h>

#include "ingest/wire.h"

struct connections;

/* `on_empty` is called when the last connection has gone after connections_drain(). */
struct connections *connections_create(uv_loop_t *loop, void (*on_empty)(void *context),
                                       void *context);

struct connection_limits {
    int64_t connections;
    int64_t first_line_s; /* 0 for no limit. */
    size_t unfinished_bytes;
};

/* Must come before the first client. */
void connections_limit(struct connections *all, const struct connection_limits *limits);

/* Any thread. */
int64_t connections_count(const struct connections *all);

/* Takes over the socket of a TCP or Unix client. */
void connections_accept(struct connections *all, int fd, const struct wire_config *terms);

/* Ends the named streams, which can resume, and lets the others go on. */
void connections_drain(struct connections *all);

/* Ends them all. What has been read is still committed. */
void connections_stop(struct connections *all);

/* There must be none left. It is freed once its handle has closed. */
void connections_close(struct connections *all);
