/* Folds some days of a symbol's kept ticks on several threads, beside the writer, which then adds
 * what has changed meanwhile. For one thread at a time. */
#pragma once

#include "store/ticks/fold.h"

#define REFOLD_THREADS_MAX 4

/* The caller gives the first three, and zeroes the rest. */
struct refold {
    const char *path;
    struct text symbol;
    int threads;

    struct tick_fold fold;
    struct blocks blocks; /* Those for the threads, by id. */
    size_t folded;
    bool is_stale; /* One of them has changed. */
    struct refold_thread {
        struct sql sql;
        struct block_coder coder;
        struct tick_fold fold;
        const struct block *blocks;
        size_t count;
    } workers[REFOLD_THREADS_MAX];
};

void refold_release(struct refold *refold);

/* Begins anew, with the settings of `fold`. On the writer's thread, with the log settled. */
void refold_begin(struct refold *refold, struct sql *sql, const struct tick_fold *fold);

/* Folds a bounded number of blocks. Not on the writer's thread. */
void refold_advance(struct refold *refold);
bool refold_has_blocks_left(const struct refold *refold);

void refold_note_change(struct refold *refold, int64_t block_id);

/* Folds the blocks that the threads have not, or all again if some have changed. On the writer's
 * thread, once all changes have been noted. */
void refold_finish(struct refold *refold, struct store *store);
