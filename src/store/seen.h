/* The trade ids that the database has counted, and what it means for a symbol to be deduplicated.
 */
#pragma once

#include "core/ids.h"
#include "store/tables.h"

/* Adds the stored ranges that meet those of `wanted`, which are all of this symbol. */
void seen_find(struct sql *sql, struct text symbol, const struct ids *wanted, struct ids *out);

/* Stores the new ids of `ticks` ticks. It refuses ticks without ids for a deduplicated symbol, and
 * ids on a day that holds ticks without. It must come before their bars. */
MUST_USE bool seen_deposit(struct tables *tables, struct listing *listing, struct text symbol,
                           const struct ids *ids, int64_t ticks, struct error *err);

/* Joins the stored ranges that it touches. Returns false if none reaches beyond it. */
bool seen_join(struct sql *sql, int64_t symbol_id, struct id_range range);

void seen_insert(struct sql *sql, int64_t symbol_id, struct id_range range);
void seen_forget_day(struct sql *sql, int64_t symbol_id, int32_t day);

/* The first day from `day` on for which the symbol has ids, or INT32_MAX. */
int32_t seen_next_day(struct sql *sql, int64_t symbol_id, int32_t day, int32_t last_day);

/* A day's ranges in order, from the first that ends at or after `id`. */
sqlite3_stmt *seen_select(struct sql *sql, int64_t symbol_id, int32_t day, int64_t id);
bool seen_next(struct sql *sql, sqlite3_stmt *selection, struct id_range *out);
