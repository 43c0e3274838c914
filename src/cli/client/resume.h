/* How much of a file a stream holds, by the stream's own account.
 *
 * `send` publishes a file in rounds. Before each, and at the end, it stores a checkpoint: an empty
 * message on a subject that the file's first record and its symbol options decide. All records
 * before the round are then in the stream. Each message of the round names its checkpoint, and says
 * how far into its symbol's pile it reaches. */
#pragma once

#include "cli/client/sorter.h"
#include "service/nats/link.h"

struct checkpoint {
    int64_t file_bytes; /* Of the content, when that run began. */
    uint64_t file_hash, options_hash;
    int64_t first_record, end_record; /* The round. It is empty once the run has finished. */
    bool is_last;                     /* It ends with the last of those bytes. */
    int64_t sequence;                 /* Where the stream has it; 0 for none. */
};

/* Zeroed is released. */
struct resume {
    struct buffer subject; /* Of the checkpoints. */
    struct checkpoint own; /* This run's file and options, with no round. */
    struct checkpoint last;

    /* How many bytes of each pile the stream has, of the round of an earlier run's `last`. */
    struct symbols subjects;
    size_t *reaches;
    size_t reach_capacity;
};

/* The caller releases `out`. */
void resume_init(struct resume *out, const struct options *options, const struct sorter *sorter);
void resume_release(struct resume *resume);

/* Finds what earlier runs have published, and reads the file through to compare it. Refuses where
 * going on might double or drop ticks. May be repeated after ERROR_NETWORK. */
MUST_USE bool resume_recover(struct resume *resume, struct link *link, struct outbox *outbox,
                             struct error *err);

/* How many bytes of that subject's pile an earlier run has published of the round `last`. */
size_t resume_reach(const struct resume *resume, struct text subject);

/* Stores `next` and makes it `last`, unless another run has stored one meanwhile. `facts` are from
 * before the call. May be repeated after ERROR_NETWORK, with the same `id`. */
MUST_USE bool resume_advance(struct resume *resume, struct link *link,
                             const struct stream_facts *facts, struct checkpoint next,
                             const char *id, struct error *err);

/* Makes a message one of the round `last`, with its pile's bytes up to `reach`. */
natsStatus resume_label(const struct resume *resume, natsMsg *message, size_t reach);
