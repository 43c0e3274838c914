/* Maps a symbol as read from the input to its stored name and its market. Thread-safe. */
#pragma once

#include "format/layout.h"
#include "store/store.h"

struct symbol_naming {
    const struct layout *layout;
    struct store *store;
    const struct rules *rules;
    struct text venue; /* For keys without a venue, which is what a scan gives. */
};

/* `key` is from a reader's or a scan's table. */
struct full_name naming_full_name(const struct symbol_naming *naming, struct text key);

/* The find_market callback of struct reader_setting. `context` is a struct symbol_naming. */
const struct market *naming_find_market(const void *context, struct text key);

/* Names a batch's symbols. False if some name depends on which venue is the symbol's first, and
 * that is not decided yet. */
bool naming_name_batch(const struct symbol_naming *naming, struct batch *batch);

/* Records the first venue of each symbol, in the order of `keys`. */
void naming_decide_venues(const struct symbol_naming *naming, const struct symbols *keys);
