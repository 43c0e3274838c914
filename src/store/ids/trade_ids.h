/* The trade ids that the database has counted. */
#pragma once

#include "model/ids.h"
#include "store/db/sql.h"

/* store_find_ids() for ranges that are all of this symbol. It settles nothing. */
void trade_ids_find(struct sql *sql, struct text symbol, const struct ids *wanted,
                    struct ids *found, struct ids *venues);

/* Stores one symbol's new ids. */
void trade_ids_add(struct sql *sql, int64_t symbol_id, const struct ids *ids);

/* Stores a range, joined with those that it touches. */
void trade_ids_join(struct sql *sql, int64_t symbol_id, struct id_range range);

/* All ranges of a day, in order. */
sqlite3_stmt *trade_ids_select_day(struct sql *sql, int64_t symbol_id, int32_t day);

/* Steps through a selection of day, venue, first and last id. */
bool trade_ids_next(struct sql *sql, sqlite3_stmt *selection, struct id_range *out);

/* The first range of that day and venue that ends at `id` or later. */
bool trade_ids_seek(struct sql *sql, int64_t symbol_id, struct id_scope scope, int64_t id,
                    struct id_range *out);
