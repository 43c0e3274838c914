/* The writer's state within a transaction. For the writer's thread. */
#pragma once

#include "model/retention.h"
#include "store/bars/catalog.h"
#include "store/bars/venues.h"

struct transaction {
    struct sql sql;
    struct catalog catalog;
    struct series_writer writer;
    struct market *utc;
    struct catalog *parent; /* Of a scratch store. */
    struct retention retention;
    struct venues *venues; /* A scratch store shares those of the real one. */
    _Atomic int64_t max_symbols;
    int64_t now_s;
    int64_t last_pipe_id;

    /* Whose bars this transaction has changed, and at what times; kept only if `observed`. */
    bool observed;
    struct symbols changed;
    struct time_range *changed_times;
    size_t changed_capacity;

    /* For each symbol that has had days replaced since the store was opened: from the first to the
     * last of them, and the count of `replacements` at the latest. */
    _Atomic int64_t replacements;
    struct symbols replaced;
    struct replaced_days {
        struct time_range times;
        int64_t serial;
    } * replaced_days;
    size_t replaced_capacity;
};

/* The market of a new symbol whose rule has none. Any thread. */
const struct market *transaction_first_market(const struct transaction *transaction,
                                              struct text symbol);

void transaction_note_change(struct transaction *transaction, struct text symbol,
                             struct time_range times);

void transaction_note_replacement(struct transaction *transaction, struct text symbol,
                                  struct time_range times);

/* Whether some of that time may have been replaced since `replacements` was `serial`. */
bool transaction_was_replaced(const struct transaction *transaction, struct text symbol,
                              struct time_range times, int64_t serial);
