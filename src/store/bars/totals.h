/* Running totals, for --cumulative. They are turned into sizes within the transaction, so all the
 * sources of a symbol share them, and what is not committed leaves no trace. */
#pragma once

#include "store/db/internal.h"

/* Ticks with their sizes. Zeroed is empty. */
struct rises {
    struct partials bars; /* These two have the symbol ids of the ticks. */
    struct partials days; /* Its cells are trading dates, and its volumes their highest totals. */
    struct cached_session {
        const struct market *market;
        struct period session;
    } * cached; /* By symbol id. */
    size_t cached_count, cached_capacity;
    bool has_warned;
};

/* Folds a tick whose size is what its total adds to the day's highest, and returns that size. */
struct volume rises_add(struct rises *rises, struct store *store, const struct delivery *delivery,
                        struct text symbol, const struct total_tick *total);

/* Stores the new totals, except those of the `refused` symbols, and releases `rises`. */
void rises_end(struct rises *rises, struct sql *sql, const struct symbols *names,
               const struct symbols *refused);

void totals_forget(struct sql *sql, struct text symbol, struct date_range days);

/* Gives each day of `recut`, which is the symbol under another market, the total that the day of
 * its last tick has had so far. A feed's next total then adds only its rise. */
void totals_recut(struct sql *sql, const struct stored_symbol *symbol,
                  const struct stored_symbol *recut);

/* Copies a symbol's totals. The higher of two stays. Returns a day that both had, or NO_TOTAL. */
#define NO_TOTAL INT32_MIN
int32_t totals_copy(struct sql *to, struct sql *from, struct text symbol, struct date_range days);
