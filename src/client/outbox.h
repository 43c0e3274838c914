/* A file's records on their way to a daemon, kept until they are acknowledged so that they can be
 * sent again. It counts records as the daemon will. */
#pragma once

#include "source/input.h"

struct outbox {
    struct input *input;
    struct layout layout;
    struct buffer heading; /* The header, for a connection to begin with. */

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

/* Reads the next piece of the input. */
MUST_USE bool outbox_fill(struct outbox *outbox, struct error *err);

/* How many of the bytes are whole records. */
size_t outbox_whole_bytes(const struct outbox *outbox, struct text bytes);

struct text outbox_waiting(const struct outbox *outbox);

/* Drops records until `count` have gone or none is left, and returns the bytes dropped. */
size_t outbox_drop(struct outbox *outbox, int64_t count);
