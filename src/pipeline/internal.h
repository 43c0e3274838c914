/* What the pipeline's threads share. One mutex guards all of it, except where noted. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "pipeline/pipeline.h"

#define LIVE_CHUNK_BYTES (1 << 20)
#define WIDE_CHUNK_BYTES (8 << 20)
#define LIVE_CHUNKS_MAX 32 /* Over all live feeds. */

struct feed {
    struct pipeline *pipeline;
    struct feed *next;
    const void *group;
    uint64_t key;
    struct feed_setup setup; /* Constant once `started`, so workers read it unlocked. */
    bool started;
    atomic_bool wide; /* Its chunks have many symbols. */

    struct chunk *first, *last;                    /* Submitted, and not yet merged. */
    int chunks;                                    /* Those, and the ones that the source holds. */
    bool starved;                                  /* It was refused a chunk. */
    int64_t submitted, merged, committed, awaited; /* Counts of chunks. */

    struct batch pending; /* While `merging`, only that thread's. */
    size_t pending_bars;  /* Its size, for the others to read. */
    int64_t pending_since_ns;
    bool has_pending, urgent, merging, wanted;
    bool finishing;

    struct batch taken; /* While `writing`, these and the summary are the writer's alone. */
    struct delivery delivery;
    int64_t taken_through;
    size_t notices_kept;
    bool writing;

    bool doomed; /* It ends as failed once no thread is at work on it. */
    struct error cause;
    struct feed_state state;
    struct feed_summary summary;
};

struct pipeline {
    struct store *store;
    struct engine *engine;
    struct pipeline_settings settings;

    pthread_mutex_t mutex;
    pthread_cond_t work_ready, commit_ready, changed;
    struct calendar *calendar;
    const struct calendar_view *view;
    struct feed *feeds; /* Oldest first. */
    struct chunk *queue_first, *queue_last, *spare;
    int live_chunks;
    size_t live_bars;
    int starved_feeds;
    int64_t next_rank;
    bool stopping, impatient;

    pthread_t writer, *workers;
};

void *worker_run(void *pipeline);
void *writer_run(void *pipeline);

/* The rest are called with the mutex held. */

/* Merges the feed's folded chunks while there is room. It unlocks meanwhile. */
void feed_merge(struct feed *feed);
void feed_doom(struct feed *feed, const struct error *cause);
void feed_notify(struct feed *feed);

/* Takes the pending batch from the feed's count of bars. */
void feed_forget_pending(struct feed *feed);
bool feed_is_full(const struct feed *feed);

/* Returns a chunk's buffer to the pool. The mutex need not be held. */
void chunk_drop_data(struct pipeline *pipeline, struct chunk *chunk);
void chunk_take_data(struct feed *feed, struct chunk *chunk);
