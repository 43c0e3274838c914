/* Records what happens to one symbol while a rebuild reads it beside the writer. A store has one
 * watch at most. For the writer's thread. */
#pragma once

#include "store/ticks/blocks.h"

struct store;

/* The caller gives the symbol. */
struct watch {
    struct text symbol;
    struct time_range changed; /* Where its bars or ticks have. The owner may empty it. */
    bool has_lost_days;        /* Some were replaced or deleted. */
};

/* Neither is called within a transaction. The second follows also after a failure. */
MUST_USE bool watch_begin(struct store *store, struct watch *watch, struct error *err);
void watch_end(struct store *store);

/* Moves the symbol's ticks into blocks, and gives the id and the times of each block that was
 * added, changed or deleted since the last call. The caller frees the items. */
struct blocks watch_take_blocks(struct store *store);

void watch_note_lost_day(struct store *store, struct text symbol);
