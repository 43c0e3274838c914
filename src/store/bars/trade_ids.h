/* The trade ids that the database has counted, and which days of a symbol have them. */
#pragma once

#include "model/ids.h"
#include "store/db/sql.h"

struct stored_symbol;

struct id_day {
    int32_t date;
    bool keeps_ids;
    bool partial; /* It also has ticks without ids, so ids alone cannot tell what is new. */
    enum id_kind kind;
};

#define NO_ID_DAY ((struct id_day){.date = INT32_MIN})

struct id_day id_days_read(struct sql *sql, int64_t symbol_id, int32_t date);

/* The same, cached in the symbol. For the connection that writes. */
struct id_day id_days_find(struct sql *sql, struct stored_symbol *symbol, int32_t date);

/* Advances `*date` to the first day in [*date, last_date] that keeps ids. False if none does. */
bool id_days_next(struct sql *sql, int64_t symbol_id, int32_t *date, int32_t last_date);

/* Records that a day gets the ticks that `added` describes, whose kind of id must agree with the
 * day's. Call it after earlier bars have been flushed, and before the new ones are written. */
void id_days_extend(struct sql *sql, struct stored_symbol *symbol, struct id_day added);

/* Deletes the day's row and its trade ids. */
void id_days_forget(struct sql *sql, struct stored_symbol *symbol, int32_t date);

/* The same, if the day has fewer than `limit` ranges. Otherwise it deletes only that many. Returns
 * the number deleted. */
int id_days_forget_part(struct sql *sql, struct stored_symbol *symbol, int32_t date, int limit);

/* store_find_ids() for one symbol's ranges, without sorting the results. `venues` may be NULL. */
void trade_ids_find(struct sql *sql, struct text symbol, const struct ids *wanted,
                    struct ids *found, struct ids *venues);

/* Stores one symbol's new ids. */
void trade_ids_add(struct sql *sql, int64_t symbol_id, const struct ids *ids);

/* Stores a range, joined with those that it touches. Returns false if it lies beyond all stored
 * ranges of its day and venue. */
bool trade_ids_join(struct sql *sql, int64_t symbol_id, struct id_range range);

/* All ranges of a day, in order. */
sqlite3_stmt *trade_ids_select_day(struct sql *sql, int64_t symbol_id, int32_t day);

/* Steps through a selection of day, venue, first and last id. */
bool trade_ids_next(struct sql *sql, sqlite3_stmt *selection, struct id_range *out);

/* The first range of that day and venue that ends at `id` or later. */
bool trade_ids_seek(struct sql *sql, int64_t symbol_id, struct id_scope scope, int64_t id,
                    struct id_range *out);
