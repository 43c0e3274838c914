/* Merges several databases (shards) into a new one. It reads a snapshot of one shard at a time, so
 * a shard may have a running daemon. */
#pragma once

#include "base/error.h"
#include "model/notices.h"

struct merge_report {
    int64_t symbols, bars, ticks;
    struct notices notices; /* The caller releases them, also after a failure. */
};

/* `path` is an empty file, which is of no use after a failure. ERROR_INPUT means that the shards
 * cannot be merged, and names them. Ties in time are broken by the order of `shards`. With `add`,
 * ticks are counted although their bars look like those of another shard. */
MUST_USE bool merge_shards(const char *path, char *const *shards, size_t count, bool add,
                           struct merge_report *out, struct error *err);
