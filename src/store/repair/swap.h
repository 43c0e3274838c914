/* Replaces whole trading days with those of a scratch store, or deletes them. For the
 * writer's thread. Each step is a transaction of bounded size, and changes a day whole or not at
 * all. */
#pragma once

#include "model/notices.h"
#include "model/rules.h"
#include "store/db/internal.h"
#include "store/sources/lost_days.h"

/* A replacement. The caller gives the first four, and zeroes the rest. */
struct swap {
    struct sql *stage;
    const struct catalog *staged;
    const struct rules *rules;
    struct notices *notices;

    bool begun, done;
    struct staged_sources sources;
    uint32_t symbol; /* In `staged`. */
    bool symbol_begun;
    int32_t next_date;
};

/* A deletion. The caller gives the first four, and zeroes the rest. */
struct deletion {
    struct text symbol;
    int32_t first_date, last_date; /* Each step advances `first_date`. */
    bool forgets_symbol;           /* With its market, intervals and deduplication. */

    bool done;
    struct interval base; /* The first step sets it. */
};

/* Each in a transaction, until `done`. After a failure they cannot go on. */
MUST_USE bool swap_step(struct store *store, struct swap *swap, struct error *err);
MUST_USE bool deletion_step(struct store *store, struct deletion *deletion, struct error *err);
