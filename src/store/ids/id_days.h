/* Which days of a symbol keep trade ids, and of what kind. */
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

/* The same, by way of the listing's cache. For the connection that writes. */
struct id_day id_days_find(struct sql *sql, struct stored_symbol *listing, int32_t date);

/* The first day in [date, last_date] that keeps ids, or INT32_MAX. */
int32_t id_days_next(struct sql *sql, int64_t symbol_id, int32_t date, int32_t last_date);

/* Notes that a day takes ticks that `added` describes: with ids, without, or `partial`. Their kind
 * must agree with the day's. The bars stored so far must have been written, and the new ones not.
 */
void id_days_extend(struct sql *sql, struct stored_symbol *listing, struct id_day added);

/* With its ids. */
void id_days_forget(struct sql *sql, struct stored_symbol *listing, int32_t date);
