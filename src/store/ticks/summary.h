/* Sums up the kept ticks from the tables of totals and the log, so in bounded time. */
#pragma once

#include "store/db/sql.h"
#include "store/tick_query.h"

/* A market need only last until the next is found. */
struct market_finder {
    const struct market *(*find)(void *context, struct text symbol);
    void *context;
};

/* Begins a transaction, unless one is open. */
struct tick_summary tick_summary_read(struct sql *sql, struct market_finder markets);
