/* A file's records on their way to a daemon, kept until they are acknowledged so that they can be
 * sent again. It counts records as the daemon will. */
#pragma once

#include "ingest/archives/input.h"

struct outbox {
    struct input *input;
    struct layout layout;
    struct buffer heading; /* The header, for a connection to begin with. */

    uint64_t first_hash; /* Of the first record; 0 if the input's sample has none. */
    int64_t made_ns;     /* When the file came to be, by the wall clock. For the caller to set. */

    struct buffer records; /* From `start`: those after the first `dropped`. */
    size_t start;
    int64_t dropped, total;
    uint64_t dropped_hash; /* Of the last that was dropped. */
    bool ended;            /* All of the input has been read. */
    bool drained;          /* All that it has for now. */

    struct buffer unfinished;
    size_t preamble_bytes; /* Still to be passed over. */
};

/* `input` must outlast it. The caller releases `out`, also after a failure. */
MUST_USE bool outbox_init(struct outbox *out, struct input *input, const struct request *request,
                          struct error *err);
void outbox_release(struct outbox *outbox);

/* Hashes of a file's content, whatever its compression and encoding. */
struct digest {
    int64_t bytes;
    uint64_t hash, prefix_hash;
    bool prefix_cuts_line; /* The line that the prefix ends in goes on after it. */
};

/* Reads a file through, and goes back to its start. Before outbox_fill(). */
MUST_USE bool outbox_digest(struct outbox *outbox, int64_t prefix_bytes, struct digest *out,
                            struct error *err);

/* Reads the next piece of the input. */
MUST_USE bool outbox_fill(struct outbox *outbox, struct error *err);

/* How many of the bytes are whole records. */
size_t outbox_whole_bytes(const struct outbox *outbox, struct text bytes);

struct text outbox_waiting(const struct outbox *outbox);

/* Drops records until `count` have gone or none is left, and returns the bytes dropped. */
size_t outbox_drop(struct outbox *outbox, int64_t count);
