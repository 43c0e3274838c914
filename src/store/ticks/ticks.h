/* Changes the kept ticks. For the writer's thread, within a transaction. A symbol can have ticks
 * without being in the catalog, if all of them were outside its sessions. Stored
 * activity bars follow these changes at the end of the transaction. */
#pragma once

#include "store/ticks/whole_day.h"

struct store;

/* The writer's state. It begins zeroed. */
struct tick_store {
    struct block_coder coder;
    struct tick_log log;
    bool is_loaded, is_changed; /* `log` is what the table holds; this transaction changed it. */

    /* A pass of regrouping moves each symbol in turn, and then trims the log up to that row. */
    int64_t pass_last_id; /* 0 between passes. */
    uint32_t pass_symbol, pass_symbols;

    /* A day that takes several steps to drop is finished, although the limits may be met sooner. */
    struct full_name dropping_symbol; /* Empty if there is none. */
    int64_t dropping_day;

    int64_t expiry_due_s;
    size_t added_bytes; /* Since the limits were last checked. */
};

void tick_store_release(struct tick_store *ticks);
void tick_store_end_transaction(struct tick_store *ticks, bool committed);

/* The log, as the open transaction has it. The caller may change it. */
struct tick_log *ticks_log(struct store *store);

/* A symbol's ticks, as the open transaction has them. */
struct kept_view ticks_view(struct store *store, struct text symbol);

/* Stores groups of segments, as having arrived just now, of runs that were admitted. Live ticks
 * expire. */
void ticks_add(struct store *store, struct text groups, bool are_live);

/* Stores one symbol's segments, as having arrived after all its others. `source.market` may be
 * NULL for the symbol's own. */
void ticks_append(struct store *store, struct block_source source, struct text segments);

/* The same for a block of another database, whose ticks are of one day. It is not decoded. */
void ticks_append_block(struct store *store, struct block_source source, struct sql *from,
                        const struct block *block);

/* Moves all of the symbol's ticks from the log into blocks. Returns how many bytes they were. */
size_t ticks_settle(struct store *store, struct text symbol);

/* Calls `edit` with the ticks of each block that may have some in `times`, in the order of their
 * arrival. If it returns true, the block is rewritten. It may remove ticks in `times`, and
 * change all but their times. */
void ticks_edit(struct store *store, struct text symbol, struct time_range times,
                bool (*edit)(void *context, struct tick_list *ticks), void *context);

void ticks_remove(struct store *store, struct text symbol, struct time_range times);
