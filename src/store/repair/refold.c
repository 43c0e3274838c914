#include "store/repair/refold.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/thread.h"
#include "store/db/connection.h"

/* What a thread takes at once. It bounds the ids that wait in memory. */
#define SHARE_TICKS (1 << 18)

void refold_release(struct refold *refold)
{
    tick_fold_release(&refold->fold);
    free(refold->blocks.items);
    for (int i = 0; i < REFOLD_THREADS_MAX; i++) {
        sql_close(&refold->workers[i].sql);
        block_coder_release(&refold->workers[i].coder);
    }
}

void refold_begin(struct refold *refold, struct sql *sql, const struct tick_fold *fold)
{
    tick_fold_release(&refold->fold);
    refold->fold = tick_fold_like(fold);
    free(refold->blocks.items);
    struct blocks found = blocks_find(sql, refold->symbol, fold->times);
    refold->blocks = (struct blocks){found.items, 0, found.capacity};
    for (size_t i = 0; i < found.count; i++) {
        /* A small block of live ticks takes in the next ones, so it is left to the writer. */
        if (!found.items[i].expires || found.items[i].count >= SMALL_BLOCK_TICKS) {
            found.items[refold->blocks.count++] = found.items[i];
        }
    }
    refold->folded = 0;
    refold->is_stale = false;
}

bool refold_has_blocks_left(const struct refold *refold)
{
    return refold->folded < refold->blocks.count && !refold->is_stale;
}

static void *fold_share(void *context)
{
    struct refold_thread *worker = context;
    sql_begin(&worker->sql);
    tick_fold_blocks(&worker->fold, &worker->sql, &worker->coder, worker->blocks, worker->count);
    sqlite3_exec(worker->sql.db, "ROLLBACK", NULL, NULL, NULL);
    return NULL;
}

static bool take_share(struct refold *refold, struct refold_thread *worker, int64_t wanted)
{
    if (worker->sql.db == NULL &&
        !database_open_reader(&worker->sql, refold->path, &(struct error){0})) {
        sql_close(&worker->sql);
        worker->sql = (struct sql){0};
        refold->is_stale = true;
        return false;
    }
    worker->fold = tick_fold_like(&refold->fold);
    worker->blocks = &refold->blocks.items[refold->folded];
    for (worker->count = 0; wanted > 0 && refold->folded < refold->blocks.count; worker->count++) {
        wanted -= refold->blocks.items[refold->folded++].count;
    }
    return true;
}

static int64_t share_ticks(const struct refold *refold, int threads)
{
    int64_t left = 0;
    for (size_t i = refold->folded; i < refold->blocks.count && left < SHARE_TICKS * threads; i++) {
        left += refold->blocks.items[i].count;
    }
    return left / threads + 1;
}

void refold_advance(struct refold *refold)
{
    pthread_t threads[REFOLD_THREADS_MAX];
    int limit = MIN(refold->threads, REFOLD_THREADS_MAX);
    int64_t wanted = share_ticks(refold, limit);
    int count = 0;
    while (count < limit && refold_has_blocks_left(refold) &&
           take_share(refold, &refold->workers[count], wanted)) {
        count++;
    }
    for (int i = 1; i < count; i++) {
        threads[i] = thread_start("candled-refold", fold_share, &refold->workers[i]);
    }
    for (int i = 0; i < count; i++) {
        struct refold_thread *worker = &refold->workers[i];
        if (i == 0) {
            fold_share(worker);
        } else {
            pthread_join(threads[i], NULL);
        }
        /* A block may have been deleted meanwhile. The writer finds any real damage again. */
        refold->is_stale |= !sql_check(&worker->sql, &(struct error){0});
        tick_fold_merge(&refold->fold, &worker->fold);
        tick_fold_release(&worker->fold);
    }
}

static int compare_id(const void *id, const void *block)
{
    return ORDER(*(const int64_t *)id, ((const struct block *)block)->id);
}

static bool has_block(const struct refold *refold, int64_t id)
{
    return refold->blocks.count > 0 && bsearch(&id, refold->blocks.items, refold->blocks.count,
                                               sizeof(struct block), compare_id) != NULL;
}

void refold_note_change(struct refold *refold, int64_t block_id)
{
    refold->is_stale |= has_block(refold, block_id);
}

void refold_finish(struct refold *refold, struct store *store)
{
    if (refold->is_stale) {
        tick_fold_release(&refold->fold);
        refold->folded = 0;
    }
    refold->blocks.count = refold->folded;
    struct blocks all = blocks_find(&store->sql, refold->symbol, refold->fold.times);
    for (size_t i = 0; i < all.count; i++) {
        if (!has_block(refold, all.items[i].id)) {
            tick_fold_blocks(&refold->fold, &store->sql, &store->ticks.coder, &all.items[i], 1);
        }
    }
    free(refold->blocks.items);
    refold->blocks = all;
    refold->folded = all.count;
    refold->is_stale = false;
}
