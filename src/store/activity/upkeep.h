/* Adds series of activity bars, cuts their pending days in steps, and drops their old days. For the
 * writer's thread, within a transaction. */
#pragma once

#include "model/notices.h"
#include "store/activity/refresh.h"

struct store;

/* What a transaction may cut beyond its own ticks. It delays live feeds by a few milliseconds. */
#define ACTIVITY_STEP_COST 131072

/* Gives the symbol those of the series that it lacks. Their days with kept ticks become pending. */
MUST_USE bool activity_adopt(struct store *store, const struct stored_symbol *symbol,
                             const struct activities *wanted, struct notices *notices,
                             struct error *err);

/* Drops all of the symbol's bars, whose days have changed, and begins each series again. */
MUST_USE bool activity_restart(struct store *store, const struct stored_symbol *symbol,
                               struct notices *notices, struct error *err);

/* Whether some day is pending. It needs no transaction. */
bool activity_is_pending(struct store *store);

/* One step. It grows with the ticks that have come since the last, so that it catches up. */
void activity_cut_pending(struct store *store, int64_t budget);

/* Tells the user of a day that is left without bars, and the writer of a pending one. */
void activity_report_gap(struct store *store, const struct activity_day *day,
                         struct activity_series series, enum activity_gap gap);

/* Drops a day whose session is past the series' retention, and returns whether it is. */
bool activity_drop_if_expired(struct store *store, const struct activity_day *day,
                              struct activity_series series);

/* Drops such days while there is `budget`, in rows. Returns when the next expires. */
int64_t activity_sweep(struct store *store, const struct stored_symbol *symbol, int *budget);
