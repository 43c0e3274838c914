/* Puts a delivery's ticks into the store, symbol by symbol. For the writer's thread, within a
 * transaction. */
#pragma once

#include "store/db/transaction.h"
#include "store/delivery.h"

/* What earlier attempts at the same commit found out. Zeroed for the first attempt. */
struct retry_hints {
    bool careful;           /* Check each volume first, and write each symbol before the next. */
    struct symbols damaged; /* Their stored bars cannot be read or changed. */
    struct error damage;
};

/* A failure that sets `err` is of kind ERROR_INPUT; SQLite's own stay in the connection. A careful
 * try that meets damage adds the symbol to the precautions. */
MUST_USE bool batch_write(struct transaction *transaction, struct delivery *delivery,
                          struct retry_hints *hints, struct error *err);
