/* Puts whole trading days from a scratch store, or nothing, in the place of stored ones. For the
 * writer's thread. Each step is a transaction of bounded size, and changes a day whole or not at
 * all. */
#pragma once

#include "model/notices.h"
#include "model/rules.h"
#include "store/db/transaction.h"

/* A replacement. The caller gives the first four, and zeroes the rest. */
struct swap {
    struct sql *stage;
    const struct catalog *staged;
    const struct rules *rules;
    struct notices *notices;

    bool begun, done;
    int64_t source_shift; /* From a source's id in the stage to its id here. */
    int64_t last_source;
    uint32_t symbol; /* In `staged`. */
    bool symbol_begun;
    int32_t next_date;
};

/* A deletion. The caller gives the first four, and zeroes the rest. */
struct deletion {
    struct text symbol;
    int32_t first_date, last_date; /* The first moves on with each step. */
    bool forgets_symbol;           /* With its market, intervals and deduplication. */

    bool begun, done;
    struct interval base;
};

/* Each in a transaction, until `done`. After a failure they cannot go on. */
MUST_USE bool swap_step(struct transaction *transaction, struct swap *swap, struct error *err);
MUST_USE bool deletion_step(struct transaction *transaction, struct deletion *erasure,
                            struct error *err);
