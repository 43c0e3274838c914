/* Decides what the pipeline's threads do next. It is a pure state machine, with no thread, lock,
 * clock or database inside. Each function is one event. The caller makes one call at a time, and
 * then carries out what scheduler_take_actions() gives.
 *
 * A chunk goes  HELD > QUEUED > FOLDING > READY > MERGING,  and is then released. Two detours lie
 * between FOLDING and READY:
 *
 *   a symbol's first venue is undecided   AWAITS_VENUES > CHECKING > QUEUED
 *   it has trade ids                      AWAITS_CHECK > CHECKING [> QUEUED_AGAIN > FOLDING_AGAIN]
 *
 * A new id is its feed's claim until it is committed. Another feed that brings the same id can
 * neither count it nor drop it, since the first may still fail. So it waits, and the first commits
 * early. */
#pragma once

#include <sys/queue.h>

#include "base/error.h"
#include "model/ids.h"

#define NEVER_NS INT64_MAX

enum chunk_state {
    CHUNK_HELD, /* Its source is filling it. */
    CHUNK_QUEUED,
    CHUNK_FOLDING,
    CHUNK_AWAITS_VENUES,
    CHUNK_AWAITS_CHECK,
    CHUNK_CHECKING,
    CHUNK_QUEUED_AGAIN, /* To be folded with only the ticks whose ids are new. */
    CHUNK_FOLDING_AGAIN,
    CHUNK_READY,
    CHUNK_MERGING,
    CHUNK_RELEASED,
};

enum feed_mode {
    FEED_FILE, /* Shares a transaction only with the complete feeds that follow it in its group. */
    FEED_LIVE, /* Shares a transaction with the other live feeds, by a timer. */
    FEED_ATOMIC, /* Commits once, when it is finished, or not at all. */
};

enum feed_phase {
    FEED_WAITING, /* Has its place in the commit order, but has not started. */
    FEED_OPEN,
    FEED_FINISHING, /* No more chunks will come. */
    FEED_FAILING,   /* Some thread still works on it. */
    FEED_DONE,
    FEED_FAILED,
};

enum flush { FLUSH_NONE, FLUSH_IN_TURN, FLUSH_NOW };

enum commit_stage {
    COMMIT_NONE,
    COMMIT_CHOSEN, /* No merge may begin. The writer waits for one that is under way. */
    COMMIT_WRITING,
};

enum take_mode {
    TAKE_RANGE,   /* Waits for room, and gives a chunk without data. */
    TAKE_BUFFER,  /* Waits for room. */
    TAKE_IF_FREE, /* Does not wait. The feed is reported as changed when there is room again. */
    TAKE_ANYWAY,  /* Ignores the limit, for the few bytes that begin or end a connection. */
};

/* Chunk, feed and job slots are embedded in the caller's objects, and begin zeroed. */
struct chunk_slot {
    enum chunk_state state;
    struct feed_slot *feed;
    const struct ids *ids; /* Set by the caller; read only while no worker has the chunk. */
    size_t bars;           /* Those that it holds; set by the caller before it ends a fold. */
    TAILQ_ENTRY(chunk_slot) in_feed, in_all;
};

TAILQ_HEAD(chunk_list, chunk_slot);

/* The size of what a feed has merged and not yet committed. */
struct backlog {
    size_t bars;
    size_t bytes; /* Of kept text and kept ticks. */
};

struct feed_slot {
    const void *group; /* Feeds of one group commit in the order in which they were added. */
    uint64_t key;      /* Unless it is 0, only one feed at a time has it. */
    enum feed_mode mode;
    size_t bars_max; /* Its own limit on a commit, or 0. */

    enum feed_phase phase;
    enum flush flush;
    enum commit_stage stage;
    struct chunk_list chunks;                    /* Submitted, and not yet merged. */
    int chunk_count;                             /* Those, and the ones that its source holds. */
    int64_t submitted, merged, taken, committed; /* Counts of chunks. */
    struct backlog backlog;
    int64_t backlog_since_ns;
    struct ids claims;
    bool is_last_commit, is_starved, has_changed;
    TAILQ_ENTRY(feed_slot) in_all;
    struct feed_slot *next_changed, *next_in_commit;
};

/* Work for the writer, between commits. */
struct job_slot {
    bool changes_ids; /* It runs when no feed has claims, and none gets any meanwhile. */
    enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE } state;
    TAILQ_ENTRY(job_slot) in_all;
};

struct scheduler_limits {
    int64_t commit_ns;  /* How long a live tick may wait for others to share its commit. */
    struct backlog max; /* For a file, or for all live feeds together. */
    int feed_chunks;    /* For one feed. */
    int live_chunks;    /* For all feeds that are not files. */
    int full_files;     /* How many files of one group get a file's limits in full. */
};

struct actions {
    bool wake_worker, wake_writer;
    bool wake_sources;           /* Every thread that waits for room, a feed or a job. */
    struct feed_slot *changed;   /* Linked by `next_changed`. */
    struct chunk_slot *released; /* Linked by `in_all`. Their memory is the caller's again. */
};

enum task_kind {
    TASK_NONE,
    TASK_FOLD,
    TASK_FOLD_AGAIN,
    TASK_DECIDE_VENUES,
    TASK_CHECK,
    TASK_MERGE
};

struct task {
    enum task_kind kind;
    struct chunk_slot *chunk;
};

enum write_kind { WRITE_NONE, WRITE_JOB, WRITE_COMMIT };

struct write {
    enum write_kind kind;
    struct job_slot *job;
    struct feed_slot *feeds; /* Of a commit, linked by `next_in_commit`. */
    int64_t due_ns;          /* With WRITE_NONE: when to ask again, unless woken before. */
};

struct scheduler {
    struct scheduler_limits limits;
    TAILQ_HEAD(, feed_slot) feeds; /* All three lists are oldest first. */
    struct chunk_list chunks;
    TAILQ_HEAD(, job_slot) jobs;
    const struct chunk_slot *checking; /* One at a time, so that no two feeds claim one id. */
    int live_chunks, starved_feeds;
    int files;         /* Those that have started and not ended. */
    int shared_limits; /* They share this many times a file's limits. */
    struct backlog live_backlog;
    enum write_kind last_write;
    enum feed_mode last_commit;
    const struct feed_slot *full_commit; /* A feed being committed because it hit its bar limit. */
    struct actions actions;
};

void scheduler_init(struct scheduler *scheduler, const struct scheduler_limits *limits);
void scheduler_configure(struct scheduler *scheduler, const struct scheduler_limits *limits);
struct actions scheduler_take_actions(struct scheduler *scheduler);

/* A file's part of one of a file's limits, now. It is less while many files are being read. */
size_t scheduler_file_share(const struct scheduler *scheduler, size_t limit);

/* The bars at which the feed's backlog is full, now. Live feeds fill it together. */
size_t scheduler_bars_max(const struct scheduler *scheduler, const struct feed_slot *feed);

/* ---- Events from sources ---- */

/* False while another feed has its key. */
MUST_USE bool scheduler_add_feed(struct scheduler *scheduler, struct feed_slot *feed);
void scheduler_start_feed(struct scheduler *scheduler, struct feed_slot *feed, enum feed_mode mode,
                          size_t bars_max);
void scheduler_finish_feed(struct scheduler *scheduler, struct feed_slot *feed);

/* Drops what is not committed or being written. False if it had already failed or ended. */
bool scheduler_fail_feed(struct scheduler *scheduler, struct feed_slot *feed);

/* The feed must have ended, and its source must hold no chunk. */
void scheduler_remove_feed(struct scheduler *scheduler, struct feed_slot *feed);

/* False if the feed has no room, or has failed. The source must submit or return the chunk. */
MUST_USE bool scheduler_take_chunk(struct scheduler *scheduler, struct feed_slot *feed,
                                   enum take_mode mode);
void scheduler_submit(struct scheduler *scheduler, struct chunk_slot *chunk);
void scheduler_return_chunk(struct scheduler *scheduler, struct chunk_slot *chunk);

void scheduler_add_job(struct scheduler *scheduler, struct job_slot *job);

/* ---- Events from workers ---- */

/* Merges go before checks, checks before folds, and older chunks before newer. */
struct task scheduler_take_task(struct scheduler *scheduler);

/* Ends any task but a merge. After TASK_CHECK, the chunk's ids must be only the new ones. */
void scheduler_end_task(struct scheduler *scheduler, struct chunk_slot *chunk,
                        enum chunk_state next);

/* Ends a merge, after which the feed has `backlog`. If that is too much for an atomic feed it
 * returns false, and the caller must fail the feed. */
MUST_USE bool scheduler_end_merge(struct scheduler *scheduler, struct chunk_slot *chunk,
                                  struct backlog backlog, enum flush flush, int64_t now_ns);

/* ---- Events from the writer ---- */

/* Jobs take turns with commits, and files with live feeds, so that none starves. */
struct write scheduler_take_write(struct scheduler *scheduler, int64_t now_ns);

/* For each feed of a commit. If the store refused it, fail the feed first and give NULL. */
void scheduler_end_commit(struct scheduler *scheduler, struct feed_slot *feed,
                          const struct ids *stored);
void scheduler_end_job(struct scheduler *scheduler, struct job_slot *job);

static inline bool feed_has_ended(const struct feed_slot *feed)
{
    return feed->phase == FEED_DONE || feed->phase == FEED_FAILED;
}

static inline bool feed_has_failed(const struct feed_slot *feed)
{
    return feed->phase == FEED_FAILING || feed->phase == FEED_FAILED;
}

/* Whether all its chunks are merged, so that only its last commit is left. */
static inline bool feed_is_complete(const struct feed_slot *feed)
{
    return feed->phase == FEED_FINISHING && TAILQ_EMPTY(&feed->chunks);
}

static inline bool feed_has_backlog(const struct feed_slot *feed)
{
    return feed->merged > feed->taken;
}
