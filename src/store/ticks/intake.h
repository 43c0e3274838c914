/* Collects the ticks of a transaction's deliveries, as the store has taken them. For the writer's
 * thread. It begins zeroed. */
#pragma once

#include "model/batch.h"

struct store;

struct tick_intake {
    struct tick_chunks chunks;

    /* For the delivery that is being written, by the id of a symbol whose ticks were taken one at a
     * time: what became of each, in order. */
    struct tick_outcomes {
        struct tick_outcome {
            struct volume size;
            bool is_stored;
        } * items;
        size_t count, capacity, next;
        bool are_of_all; /* Otherwise they are only of running totals. */
    } * outcomes;
    size_t symbol_count, symbol_capacity;
};

/* Records what became of a symbol's next tick. A running total is stored with another size. */
void tick_intake_note(struct tick_intake *intake, uint32_t symbol, struct tick_outcome outcome);

/* Forgets those notes, since all of the symbol's ticks will be tried again. */
void tick_intake_forget(struct tick_intake *intake, uint32_t symbol);

/* Takes a batch's ticks, as the notes describe them, and forgets the notes. */
void tick_intake_take(struct tick_intake *intake, struct store *store, const struct batch *batch);

/* Stores what it has taken. Ticks of live feeds go in the order in which their chunks arrived. */
void tick_intake_flush(struct tick_intake *intake, struct store *store, bool are_live);

void tick_intake_release(struct tick_intake *intake);
