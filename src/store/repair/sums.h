/* Makes weeks and months again from their days. For the writer's thread, within a transaction. */
#pragma once

#include "store/db/internal.h"

/* The caller gives the first three, and zeroes the rest. */
struct sums {
    struct store *store;
    struct stored_symbol *symbol;
    struct interval base;
    bool may_lack_days;     /* Expired days are no reason to fail. */
    struct period stale[2]; /* The week and the month that have changed, unless they are empty. */
};

/* Call it before each day that changes, in their order, and at the end with NULL. It makes the
 * changed week and month once `date` is past them. */
MUST_USE bool sums_reach(struct sums *sums, const int32_t *date, struct error *err);
