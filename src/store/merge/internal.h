/* State shared by the parts of a merge. Failures and refusals are recorded in `out`. */
#pragma once

#include "store/bars/catalog.h"
#include "store/merge.h"

struct merge {
    struct sql out, shard;
    struct catalog catalog; /* Of `out`. */
    struct row_queue queue;
    struct merge_report *report;
    char *const *paths;
    bool add;
    size_t at;               /* The current shard. */
    int64_t *source_offsets; /* What each shard's source ids gain. */
};

/* Refuses the current shard together with an earlier one. */
PRINTF_LIKE(3) void merge_refuse(struct merge *merge, size_t other, const char *format, ...);

/* The shard that a source of the result came from. */
size_t merge_shard_of(const struct merge *merge, int64_t source_id);

/* Sources, fingerprints, sequences, voids and rejects. */
void merge_sources(struct merge *merge);

/* Symbols, with their bars, spans and trade ids. */
void merge_symbols(struct merge *merge);

/* A symbol, as the current shard has it and as the result does. */
struct merged_symbol {
    struct text name;
    struct stored_symbol *own;
    struct stored_symbol *merged;
    size_t first_shard; /* That has it. */
};

/* Unites the trade ids, and refuses a shard that repeats trades. It comes before the symbol's bars.
 */
void merge_trades(struct merge *merge, const struct merged_symbol *symbol);

/* Before the first shard, and after the last. */
void merge_begin_symbols(struct merge *merge);
void merge_end_symbols(struct merge *merge);
