/* Partial bars by symbol and cell, with the symbols' names. Zeroed is empty. Not thread-safe. */
#pragma once

#include "model/fold.h"
#include "model/symbols.h"

/* Consecutive trade ids in one partial bar. */
struct id_run {
    int64_t first, last;
    uint32_t item;
};

struct partials {
    struct symbols symbols;
    struct partial *items; /* In order of first sight. */
    size_t count, capacity;
    uint32_t *index; /* 1 + a position in `items`, or 0. */
    size_t mask;
    struct id_run *runs; /* In order of first sight. partials_merge() ignores them. */
    size_t run_count, run_capacity;
};

#define PARTIALS_CACHED 2048       /* Up to this many bars and their index fit a core's cache. */
#define PARTIALS_STRIDE 0x9e3779b1 /* A large probe step, to leave a cluster of slots at once. */

void partials_begin_run(struct partials *partials, struct partial *partial, int64_t id);
struct partial *partials_insert(struct partials *partials, uint32_t symbol, int64_t cell);

static inline size_t partials_hash(uint32_t symbol, int64_t cell)
{
    /* Ids are dense, so one cell's symbols share cache lines and never collide with each other. */
    return (size_t)((uint64_t)cell * UINT64_C(0x9e3779b97f4a7c15) >> 32) + symbol;
}

/* A symbol's cell, with an empty bar if it is new. Valid until the next call. */
static inline struct partial *partials_find(struct partials *partials, uint32_t symbol,
                                            int64_t cell)
{
    if (partials->count > 0) {
        size_t at = partials_hash(symbol, cell);
        for (uint32_t entry; (entry = partials->index[at & partials->mask]) != 0;
             at += PARTIALS_STRIDE) {
            struct partial *partial = &partials->items[entry - 1];
            if (((partial->cell ^ cell) | (partial->symbol ^ symbol)) == 0) {
                return partial;
            }
        }
    }
    return partials_insert(partials, symbol, cell);
}

static inline struct bar *partials_bar(struct partials *partials, uint32_t symbol, int64_t cell)
{
    return &partials_find(partials, symbol, cell)->bar;
}

static inline void partials_add_id(struct partials *partials, struct partial *partial, int64_t id)
{
    struct id_run *run = partial->run == 0 ? NULL : &partials->runs[partial->run - 1];
    if (run != NULL && run->last == id - 1) {
        run->last = id;
    } else if (run != NULL && run->first - 1 == id) {
        run->first = id;
    } else {
        partials_begin_run(partials, partial, id);
    }
}

static inline void partials_prefetch(const struct partial *partial)
{
    __builtin_prefetch(partial);
    __builtin_prefetch((const char *)partial + 64);
    __builtin_prefetch((const char *)(partial + 1) - 1);
}

/* Prefetches the bar that partials_bar() will most likely return. `partials` must not be empty. */
static inline void partials_prefetch_cell(const struct partials *partials, uint32_t symbol,
                                          int64_t cell)
{
    uint32_t entry = partials->index[partials_hash(symbol, cell) & partials->mask];
    partials_prefetch(&partials->items[entry - (entry != 0)]);
}

/* Merges all of `from`. Unless it is NULL, `names` renames its symbols, by id. */
void partials_merge(struct partials *into, const struct partials *from,
                    const struct full_name *names);

/* Positions in `items`, by symbol id and then by time. The caller frees them. */
uint32_t *partials_sort(const struct partials *partials);

/* Both keep the memory. The first also keeps the symbols. */
void partials_clear_bars(struct partials *partials);
void partials_clear(struct partials *partials);
void partials_release(struct partials *partials);
