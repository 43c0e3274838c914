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
    int64_t *source_offsets; /* By shard: what is added to its source ids. */
};

/* Refuses the current shard together with an earlier one. */
PRINTF_LIKE(3) void merge_refuse(struct merge *merge, size_t other, const char *format, ...);

/* Sources, fingerprints, sequences, lost days and rejects. */
void merge_sources(struct merge *merge);

/* Symbols, with their bars, spans and trade ids. */
void merge_symbols(struct merge *merge);

/* Kept ticks. Call it after merge_symbols(), which gives them their markets. */
void merge_ticks(struct merge *merge);

/* A symbol, as the current shard has it and as the result does. */
struct merged_symbol {
    struct stored_symbol *own;
    struct stored_symbol *merged;
    size_t first_shard; /* The first shard that has it. */
};

/* Merges the trade ids, and refuses a shard that repeats trades. Call it before merging bars. */
void merge_trades(struct merge *merge, const struct merged_symbol *symbol);

/* Copies a symbol's activity bars. The second follows the last shard and its ticks. */
void merge_activity(struct merge *merge, const struct merged_symbol *pair);
void merge_settle_activity(struct merge *merge);

/* After the last shard: deletes merged bars that lack the ticks of some shard. */
void merge_drop_incomplete_bars(struct merge *merge);
