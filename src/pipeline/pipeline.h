/* sources -> chunks -> workers: read and fold -> merge in order -> one writer -> store
 *
 * Each source is a feed. Its chunks are folded side by side, merged in their order, and committed
 * with its position. Everything between is bounded: when the store lags, feeds run out of chunks
 * and their sources stop reading. All calls suit any thread, with one thread to a feed. */
#pragma once

#include "base/log.h"
#include "pipeline/chunk.h"
#include "pipeline/engine.h"
#include "pipeline/stats.h"
#include "store/store.h"

#define LIVE_CHUNK_BYTES (1 << 20)

struct pipeline_settings {
    int64_t commit_ms;   /* How long a live tick may wait for others to share its commit. */
    int64_t commit_bars; /* How many partial bars a file, or all live feeds, may gather. */
    size_t line_max_bytes;
    int live_chunks_max; /* Of LIVE_CHUNK_BYTES, over all live feeds. */
};

struct pipeline;
struct feed;

/* The store and the engine must outlast it. */
struct pipeline *pipeline_create(struct store *store, struct engine *engine,
                                 const struct pipeline_settings *settings);

/* Every feed must have been closed. */
void pipeline_destroy(struct pipeline *pipeline);

struct store *pipeline_store(const struct pipeline *pipeline);
struct engine *pipeline_engine(const struct pipeline *pipeline);

/* Must come before any feed uses these rules. If they need a finer grid, it waits until what was
 * folded on the old one has been committed. */
void pipeline_adopt(struct pipeline *pipeline, const struct rules *rules);

struct pipeline_settings pipeline_settings(struct pipeline *pipeline);
void pipeline_configure(struct pipeline *pipeline, const struct pipeline_settings *settings);

/* Runs `job` on the writer's thread, between commits, and waits for its result. */
MUST_USE bool pipeline_run(struct pipeline *pipeline,
                           bool (*job)(struct store *store, void *context, struct error *err),
                           void *context, struct error *err);

/* The same for a job that changes the stored trade ids. No id is judged by the old ones and
 * committed after it. */
MUST_USE bool pipeline_run_on_ids(struct pipeline *pipeline,
                                  bool (*job)(struct store *store, void *context,
                                              struct error *err),
                                  void *context, struct error *err);

/* A copy, which the caller releases. */
struct stats pipeline_stats(struct pipeline *pipeline);
/* Lists a source there before its first tick. */
void pipeline_expect_origin(struct pipeline *pipeline, const char *origin);

/* Whether the writer is idle, or has got on since the call that left `*pulse`. Waiting for a store
 * that refuses commits is getting on. */
bool pipeline_is_alive(struct pipeline *pipeline, int64_t *progress);

/* For all that input can cause to be logged. */
struct log_gate *pipeline_log_gate(struct pipeline *pipeline);

/* From now on, live feeds fail when the store does, instead of waiting for it. */
void pipeline_stop_retrying(struct pipeline *pipeline);

/* All that it points to must outlast the feed. */
struct feed_setup {
    struct source source;
    struct position position; /* Records before its `bytes` are passed over. */
    const struct layout *layout;
    const struct zone *input_zone;
    int fd;             /* For chunks that come without data. */
    const char *origin; /* What it counts under in the stats; NULL for "ingest". */
    /* Its own limits, where they are lower than the pipeline's; 0 for none. */
    size_t line_max_bytes;
    int64_t commit_bars;

    struct text text; /* All of a live feed's bytes, if the source keeps them until it ends. */

    /* A live feed that lands in one transaction of its own when it is finished, or not at all. It
     * fails if it makes more than `commit_bars` bars, or if the store does. */
    bool atomic;

    /* Called, with the pipeline locked, when feed_state() has changed or a chunk may be free. */
    void (*on_change)(void *context);
    void *context;
};

struct feed_state {
    struct position position; /* As committed. */
    struct counts counts;     /* Committed by this feed. */
    int64_t read_bytes;       /* How far folding has come. */
    bool ended;               /* Nothing more will change. */
    bool failed;
};

/* Valid once the feed has ended, until it is closed. */
struct feed_summary {
    struct error error;
    struct symbols symbols;
    int32_t first_date, last_date;
    int64_t lines, handed_back, repeated_times, skipped_times, fallbacks;
    int64_t commits;
    struct reject rejects[REJECTS_FIRST]; /* With their lines counted from the source's start. */
    size_t reject_count;
    struct notices notices;
};

/* Takes a place in line. Feeds of one `group` commit one after another, in the order of this call.
 * It waits while a feed with the same `key` has not ended, unless that is 0. */
struct feed *feed_create(struct pipeline *pipeline, const void *group, uint64_t key);
void feed_start(struct feed *feed, const struct feed_setup *setup);

/* Drops what is not committed, waits for the workers to let go, and frees it. */
void feed_close(struct feed *feed);

/* The most bytes in one of its chunks; for a file, a multiple of BLOCK_BYTES. */
size_t feed_chunk_bytes(const struct feed *feed);
/* The same for the next chunk of TAKE_RANGE. */
size_t feed_range_bytes(const struct feed *feed);

/* NULL if the feed has failed, or has no room and `mode` does not wait. The chunk must be submitted
 * or given back. */
struct chunk *feed_take(struct feed *feed, enum take_mode mode);
void feed_submit(struct feed *feed, struct chunk *chunk);
void feed_give_back(struct feed *feed, struct chunk *chunk);

/* Applies the feed's rules to symbols for which it brings no ticks. Before any chunk. */
void feed_touch(struct feed *feed, const struct symbols *symbols);

/* No more chunks will come. The feed ends once all is committed. */
void feed_finish(struct feed *feed);

/* Ends the feed without committing more. */
void feed_fail(struct feed *feed, const struct error *cause);

struct feed_state feed_state(struct feed *feed);
void feed_wait(struct feed *feed);
struct feed_summary *feed_summary(struct feed *feed);
