/* The wire protocol of one connection: bytes in, a feed, and reply lines out. It knows nothing of
 * sockets. For one thread, except that `on_change` is called from the pipeline's. */
#pragma once

#include "config/options.h"
#include "ingest/access.h"
#include "pipeline/pipeline.h"

/* What a listener's connections share. It must outlast them. */
struct intake_terms {
    struct pipeline *pipeline;
    const struct options *options;
    const struct rules *rules;
    const struct access *access;
    const char *origin;
};

enum intake_ending {
    INTAKE_CLOSED,     /* The client has shut its side down, or is gone. */
    INTAKE_STOPPING,   /* The daemon is. */
    INTAKE_SUPERSEDED, /* By a newer connection of the same stream. */
};

struct intake;

/* `on_change` asks for a call of intake_poll(). */
struct intake *intake_create(const struct intake_terms *terms, const char *name,
                             const struct address *peer, void (*on_change)(void *context),
                             void *context);
void intake_destroy(struct intake *intake);

/* The stream that its hello named, or NULL. */
const char *intake_stream(const struct intake *intake);

/* After its hello, a stream is queued until no older connection of it has ticks in flight. The
 * caller then has its position read from the store, on a thread that may block, and admits it if it
 * is still queued. */
bool intake_is_queued(const struct intake *intake);
void intake_look_up(struct intake *intake);
void intake_admit(struct intake *intake);

/* Ends it with this error. What it has sent so far is still committed. */
void intake_refuse(struct intake *intake, const struct error *cause);

bool intake_has_a_line(const struct intake *intake);
size_t intake_unfinished_bytes(const struct intake *intake);

bool intake_wants_bytes(const struct intake *intake);

/* Lends room for the next bytes, until intake_received(). False if reading must pause until the
 * next change. */
bool intake_lend(struct intake *intake, char **data, size_t *capacity);
void intake_received(struct intake *intake, size_t length);

/* No more bytes will come. Harmless when repeated. */
void intake_end(struct intake *intake, enum intake_ending ending);

/* Appends what is due to the client. Acknowledgements wait while it is `behind` with reading; a
 * later one covers them. Returns true once the last line has been given. */
bool intake_poll(struct intake *intake, bool behind, struct buffer *replies);
