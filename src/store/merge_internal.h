/* What the parts of a merge share. Failures and refusals stick to `out`. */
#pragma once

#include "store/catalog.h"
#include "store/merge.h"

struct merge {
    struct sql out, shard;
    struct catalog catalog; /* Of `out`. */
    struct row_queue queue;
    struct merge_report *report;
    char *const *paths;
    size_t at;               /* The shard in hand. */
    int64_t *source_offsets; /* What each shard's source ids gain. */
};

/* Refuses the shard in hand together with an earlier one. */
PRINTF_LIKE(3) void merge_refuse(struct merge *merge, size_t other, const char *format, ...);

/* The shard that a source of the result came from. */
size_t merge_shard_of(const struct merge *merge, int64_t source_id);

/* Sources, fingerprints, sequences, voids and rejects. */
void merge_sources(struct merge *merge);

/* Symbols, with their bars and spans, and then their trade ids. */
void merge_symbols(struct merge *merge);
void merge_ids(struct merge *merge);

/* Before the first shard, and after the last. */
void merge_begin_symbols(struct merge *merge);
void merge_end_symbols(struct merge *merge);
