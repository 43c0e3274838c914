/* What the pipeline's threads share. One mutex guards all of it, except where noted. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "pipeline/pipeline.h"

#define WIDE_CHUNK_BYTES (8 << 20)

struct feed {
    struct pipeline *pipeline;
    struct feed *next;
    const void *group;
    uint64_t key;
    struct feed_setup setup; /* Constant once `started`, so workers read it unlocked. */
    bool started;
    size_t tally;
    atomic_bool wide; /* Its chunks have many symbols. */

    struct chunk *first, *last;                    /* Submitted, and not yet merged. */
    int chunks;                                    /* Those, and the ones that the source holds. */
    bool starved;                                  /* It was refused a chunk. */
    int64_t submitted, merged, committed, awaited; /* Counts of chunks. */

    struct batch pending;            /* While `merging`, only that thread's. */
    struct kept_texts pending_texts; /* Likewise. */
    size_t pending_text_bytes;
    size_t pending_bars; /* Its size, for the others to read. */
    int64_t pending_since_ns;
    bool has_pending, urgent, merging, wanted;
    bool finishing;
    struct ids claims; /* See screen.c. */
    bool pressed;

    struct batch taken; /* While `writing`, these and the summary are the writer's alone. */
    struct kept_texts taken_texts;
    struct delivery delivery;
    int64_t taken_through, taken_since_ns;
    size_t notices_kept;
    bool writing;

    bool doomed; /* It ends as failed once no thread is at work on it. */
    struct error cause;
    struct feed_state state;
    struct feed_summary summary;
};

/* A caller of pipeline_run(). */
struct errand {
    struct errand *next;
    bool (*job)(struct store *store, void *context, struct error *err);
    void *context;
    struct error *err;
    bool changes_ids, done, ok;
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
    size_t live_bars, live_text_bytes;
    int starved_feeds;
    int64_t next_rank;
    struct errand *errands; /* Oldest first. */
    bool stopping, impatient, writer_is_idle;
    bool commit_is_full, core_is_lent; /* See lend_core(). */
    bool has_ids, screening;           /* Some chunk has had ids; a thread is screening one. */
    struct stats stats;
    struct log_gate log_gate;

    pthread_t writer, *workers;
};

/* Their context is the pipeline. */
void *worker_run(void *context);
void *writer_run(void *context);

/* Whether it commits with the other live feeds, by their timer. */
static inline bool feed_shares_commits(const struct feed *feed)
{
    return feed->started && source_is_live(&feed->setup.source) && !feed->setup.whole;
}

/* The rest are called with the mutex held. */

void pipeline_enqueue(struct pipeline *pipeline, struct chunk *chunk);

/* Screens and merges all chunks whose turn it is, unless another thread is. It unlocks meanwhile.
 */
void screen_chunks(struct pipeline *pipeline);
/* Whether no feed has claims. Those that have are pressed to commit. */
bool screen_settle_claims(struct pipeline *pipeline);

/* Whether feed_merge() would take the feed's next chunk. */
bool feed_can_merge(const struct feed *feed);

/* Merges the feed's folded chunks while there is room. It unlocks meanwhile. */
void feed_merge(struct feed *feed);
void feed_doom(struct feed *feed, const struct error *cause);
void feed_notify(struct feed *feed);

/* Takes the pending batch from the feed's count of bars. */
void feed_forget_pending(struct feed *feed);

/* Whether it must commit before it merges more; and whether that is because of its bars. */
bool feed_is_full(const struct feed *feed);
bool feed_has_all_its_bars(const struct feed *feed);

/* Whether the feeds of its group that came before it have ended. */
bool feed_has_turn(const struct feed *feed);

/* Returns a chunk's buffer to the pool. The mutex need not be held. */
void chunk_drop_data(struct pipeline *pipeline, struct chunk *chunk);
void chunk_take_data(struct feed *feed, struct chunk *chunk);
