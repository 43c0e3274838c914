/* Works out from the stream itself how much of a file has been published.
 *
 * `send` publishes a file in rounds. Before each round, and at the end, it stores a checkpoint: an
 * empty message on a subject derived from the file's first record and its symbol options. A
 * checkpoint means that all records before its round are in the stream. Each message of the round
 * carries its checkpoint's sequence, and the offset in its symbol's batch at which it ends. */
#pragma once

#include "cli/client/batcher.h"
#include "service/nats/link.h"

struct checkpoint {
    int64_t file_bytes; /* Of the content, when that run began. */
    uint64_t file_hash, options_hash;
    int64_t first_record, end_record; /* The round. It is empty once the run has finished. */
    bool is_last;                     /* The round reaches `file_bytes`. */
    int64_t sequence;                 /* Of this checkpoint in the stream; 0 for none. */
};

/* Zeroed is released. */
struct resume {
    struct buffer subject; /* Of the checkpoints. */
    struct checkpoint own; /* This run's file and options, with no round. */
    struct checkpoint last;

    /* For the round `last` of an earlier run: the published bytes of each subject's batch. */
    struct symbols subjects;
    size_t *offsets;
    size_t offset_capacity;
};

/* The caller releases `out`. */
void resume_init(struct resume *out, const struct options *options, const struct batcher *batcher);
void resume_release(struct resume *resume);

/* Finds what earlier runs have published, and hashes the file to compare it. Fails if continuing
 * might duplicate or lose ticks. May be repeated after ERROR_NETWORK. */
MUST_USE bool resume_recover(struct resume *resume, struct broker_link *link,
                             struct send_buffer *buffer, struct error *err);

/* How many bytes of that subject's batch an earlier run published in the round `last`. */
size_t resume_offset(const struct resume *resume, struct text subject);

/* Stores `next` and makes it `last`, unless another run has stored one meanwhile. `info` is from
 * before the call. May be repeated after ERROR_NETWORK, with the same `id`. */
MUST_USE bool resume_advance(struct resume *resume, struct broker_link *link,
                             const struct stream_info *info, struct checkpoint next, const char *id,
                             struct error *err);

/* Labels a message as part of the round `last`, ending at `offset` in its batch. */
natsStatus resume_label(const struct resume *resume, natsMsg *message, size_t offset);
