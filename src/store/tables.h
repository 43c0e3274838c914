/* What the writer has in hand within a transaction. For the writer's thread. */
#pragma once

#include "core/retention.h"
#include "store/catalog.h"

struct tables {
    struct sql sql;
    struct catalog catalog;
    struct series_writer writer;
    struct market *utc;
    const struct catalog *parent; /* As in struct store_settings. */
    struct retention retention;
    int64_t max_symbols;
    int64_t now_s;

    /* Whose bars this transaction has changed, and at what times; kept only if `observed`. */
    bool observed;
    struct symbols changed;
    struct time_range *changed_times;
    size_t changed_capacity;
};

/* The market of a new symbol whose rule has none. Any thread. */
const struct market *tables_first_market(const struct tables *tables, struct text symbol);

void tables_note_change(struct tables *tables, struct text symbol, struct time_range times);
