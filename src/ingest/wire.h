/* The wire protocol of one connection: it takes bytes, feeds the pipeline, and produces reply
 * lines. It does no socket I/O. Not thread-safe, and `on_change` runs on pipeline threads. */
#pragma once

#include "config/options.h"
#include "ingest/access.h"
#include "pipeline/pipeline.h"

/* Shared by a listener's connections, and must outlive them. */
struct wire_config {
    struct pipeline *pipeline;
    const struct options *options;
    const struct rules *rules;
    const struct access *access;
    const char *origin;
};

enum wire_ending {
    WIRE_CLOSED,     /* The client has shut its side down, or is gone. */
    WIRE_STOPPING,   /* The daemon is shutting down. */
    WIRE_SUPERSEDED, /* A newer connection has taken over the stream. */
};

struct wire;

/* `on_change` asks for a call of wire_poll(). */
struct wire *wire_create(const struct wire_config *config, const char *name,
                         const struct address *peer, void (*on_change)(void *context),
                         void *context);
void wire_destroy(struct wire *wire);

/* The stream that its hello named, or NULL. */
const char *wire_stream(const struct wire *wire);

/* After its hello, a named stream is queued. Once no older connection of that stream has
 * uncommitted ticks, the caller runs wire_look_up(), which blocks to read the stored position, and
 * then wire_admit() if the stream is still queued. */
bool wire_is_queued(const struct wire *wire);
void wire_look_up(struct wire *wire);
void wire_admit(struct wire *wire);

/* Ends the connection with this error. What it has sent so far is still committed. */
void wire_refuse(struct wire *wire, const struct error *cause);

bool wire_has_a_line(const struct wire *wire);
size_t wire_unfinished_bytes(const struct wire *wire);

bool wire_wants_bytes(const struct wire *wire);

/* Gives a buffer for the next read, valid until wire_received(). False if reading must pause until
 * the next `on_change`. */
bool wire_get_buffer(struct wire *wire, char **data, size_t *capacity);
void wire_received(struct wire *wire, size_t length);

/* No more bytes will come. Harmless when repeated. */
void wire_end(struct wire *wire, enum wire_ending ending);

/* Appends the replies that are due. While the client is `behind` in reading them, acks are skipped,
 * since a later ack covers them. Returns true once the last reply has been appended. */
bool wire_poll(struct wire *wire, bool behind, struct buffer *replies);
