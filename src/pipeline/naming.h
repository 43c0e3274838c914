/* From a symbol as it was read to the name and the market that it is stored under. Any thread. */
#pragma once

#include "format/layout.h"
#include "store/store.h"

struct symbol_naming {
    const struct layout *layout;
    struct store *store;
    const struct rules *rules;
    struct text venue; /* Of the keys that have none, which a scan gave. */
};

/* `key` is from a reader's or a scan's table. */
struct full_name naming_full_name(const struct symbol_naming *naming, struct text key);

/* The find_market callback of struct reader_setting. */
const struct market *naming_find_market(const void *naming, struct text key);

/* Names a batch's symbols. False if some name depends on which venue is the symbol's first, and
 * that is not decided yet. */
bool naming_name_batch(const struct symbol_naming *naming, struct batch *batch);

/* Decides it, in the order of `keys`. */
void naming_decide_venues(const struct symbol_naming *naming, const struct symbols *keys);
