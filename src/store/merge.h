/* Builds one database from shards, by the bars' own merge rule. It reads one shard at a time, each
 * as it is at one moment, so a shard may have a running daemon. */
#pragma once

#include "base/error.h"
#include "model/notices.h"

struct merge_report {
    int64_t symbols, bars;
    struct notices notices; /* The caller releases them, also after a failure. */
};

/* `path` is an empty file, which is of no use after a failure. ERROR_INPUT means that the shards
 * cannot be merged, and names them. Equal times go by the order of `shards`. With `add`, ticks are
 * counted although their bars look like those of another shard. */
MUST_USE bool merge_shards(const char *path, char *const *shards, size_t count, bool add,
                           struct merge_report *out, struct error *err);
