/* What a block's row says of its trade ids, so that a search by id reads few blocks. Their range is
 * enough where ids rise. Text ids, and those of several venues, also get a Bloom filter. */
#pragma once

#include "model/segment.h"

struct block_ids {
    int64_t least, most;  /* The first is the greater if it has no ids. */
    struct buffer filter; /* May be empty. The caller releases it. */
};

struct block_ids block_ids_describe(struct segment_coder *coder, struct text segments);

/* Ids in rising order. */
struct wanted_ids {
    const int64_t *items;
    size_t count;
};

/* Those from `least` to `most`. */
struct wanted_ids wanted_ids_between(struct wanted_ids ids, int64_t least, int64_t most);

bool block_ids_may_pass(struct text filter, struct wanted_ids ids);
