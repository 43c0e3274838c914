/* What becomes of a day's kept ticks when the day is replaced.
 *
 * The input takes the place of the whole session, and of the time outside it from its own first
 * tick to its last. Kept ticks at other times stay. In a session that is still open, it takes the
 * place only of the ticks up to its end. */
#pragma once

#include "store/bars/days.h"
#include "store/db/internal.h"

/* One staged day. */
struct day_ticks {
    struct sql *stage;
    const struct stored_symbol *staged; /* It need have no series. */
    struct date_range dates;            /* More than one for weekly or monthly records. */
    bool has_bars;
    bool is_open;
    bool keeps_input; /* --keep-ticks. Otherwise its ticks are kept only in place of others. */
};

/* The last instant of the open session that the input covers. */
int64_t day_ticks_input_end_ns(const struct day_ticks *day);

/* Whether all of the session's ticks after `end_ns` are kept. `stored` may be NULL. */
bool day_ticks_keep_later(const struct kept_view *view, const struct stored_symbol *stored,
                          int32_t date, int64_t end_ns);

/* Swaps the ticks, once the day has the input's bars and ids, and adds to those the ticks that
 * stay. `symbol` is NULL if it has no bars. Adds the cost in rows. For the writer's thread. */
MUST_USE bool day_ticks_replace(const struct day_ticks *day, struct store *store,
                                struct stored_symbol *symbol, int64_t *cost, struct error *err);
