/* Replaces whole trading days with those of a scratch store, or deletes them. For the
 * writer's thread. Each step is a transaction of bounded size, and changes a day whole or not at
 * all. */
#pragma once

#include "model/notices.h"
#include "model/rules.h"
#include "store/db/internal.h"
#include "store/repair.h"
#include "store/repair/day_ticks.h"
#include "store/sources/lost_days.h"

/* A replacement. The caller gives the first five, and zeroes the rest. */
struct swap {
    struct sql *stage;
    const struct catalog *staged;
    const struct rules *rules;
    struct notices *notices;
    struct replacement_terms terms;

    bool begun, done;
    struct staged_sources sources;
    uint32_t symbol; /* In `staged`. */
    bool symbol_begun;
    int32_t next_date;
};

/* Describes a staged day that has bars. */
struct day_ticks swap_describe_day(const struct swap *swap, const struct stored_symbol *staged,
                                   const struct stored_day *day);

/* Fails if the day's session is open, and some live tick after the input's end may not be kept.
 * `stored` may be NULL. */
MUST_USE bool swap_check_open_day(const struct store *store, const struct day_ticks *day,
                                  const struct kept_view *view, const struct stored_symbol *stored,
                                  struct error *err);

/* A deletion. The caller gives the first four, and zeroes the rest. */
struct deletion {
    struct text symbol;
    int32_t first_date, last_date; /* Each step advances `first_date`. */
    bool forgets_symbol;           /* With its market, intervals and deduplication. */

    bool done;
    struct interval base; /* The first step sets it. */
};

/* The deletion's next day with bars, or with only the ids or the ticks from outside the hours. A
 * symbol that has only such ticks stands as one without series. */
bool deletion_next_day(const struct deletion *deletion, const struct kept_view *view,
                       const struct stored_symbol *symbol, struct stored_day *day);

/* The times of a stored day, with those outside its session. */
struct time_range swap_day_times(const struct market *market, const struct stored_day *day);

/* Each in a transaction, until `done`. After a failure they cannot go on. */
MUST_USE bool swap_step(struct store *store, struct swap *swap, struct error *err);
MUST_USE bool deletion_step(struct store *store, struct deletion *deletion, struct error *err);
