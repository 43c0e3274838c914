/* The wire protocol of one connection: bytes in, a feed, and reply lines out. It knows nothing of
 * sockets. For one thread, except that `on_change` is called from the pipeline's. */
#pragma once

#include "config/options.h"
#include "ingest/access.h"
#include "pipeline/pipeline.h"

/* What a listener's connections share. It must outlast them. */
struct wire_config {
    struct pipeline *pipeline;
    const struct options *options;
    const struct rules *rules;
    const struct access *access;
    const char *origin;
};

enum wire_ending {
    WIRE_CLOSED,     /* The client has shut its side down, or is gone. */
    WIRE_STOPPING,   /* The daemon is. */
    WIRE_SUPERSEDED, /* By a newer connection of the same stream. */
};

struct wire;

/* `on_change` asks for a call of wire_poll(). */
struct wire *wire_create(const struct wire_config *config, const char *name,
                         const struct address *peer, void (*on_change)(void *context),
                         void *context);
void wire_destroy(struct wire *wire);

/* The stream that its hello named, or NULL. */
const char *wire_stream(const struct wire *wire);

/* After its hello, a stream is queued until no older connection of it has ticks in flight. The
 * caller then has its position read from the store, on a thread that may block, and admits it if it
 * is still queued. */
bool wire_is_queued(const struct wire *wire);
void wire_look_up(struct wire *wire);
void wire_admit(struct wire *wire);

/* Ends it with this error. What it has sent so far is still committed. */
void wire_refuse(struct wire *wire, const struct error *cause);

bool wire_has_a_line(const struct wire *wire);
size_t wire_unfinished_bytes(const struct wire *wire);

bool wire_wants_bytes(const struct wire *wire);

/* Lends room for the next bytes, until wire_received(). False if reading must pause until the
 * next change. */
bool wire_get_buffer(struct wire *wire, char **data, size_t *capacity);
void wire_received(struct wire *wire, size_t length);

/* No more bytes will come. Harmless when repeated. */
void wire_end(struct wire *wire, enum wire_ending ending);

/* Appends what is due to the client. Acknowledgements wait while it is `behind` with reading; a
 * later one covers them. Returns true once the last line has been given. */
bool wire_poll(struct wire *wire, bool behind, struct buffer *replies);
