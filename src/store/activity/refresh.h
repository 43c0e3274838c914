/* Brings one day of one series of activity bars up to date with its ticks, within a transaction.
 * Afterwards each of its stored bars is right. It has all of them, or a gap says why not. */
#pragma once

#include "store/activity/cutter.h"

/* Work is measured in ticks that are cut. */
#define ACTIVITY_BAR_COST 32
#define ACTIVITY_DAY_COST 512

/* What a transaction did to a day's ticks. */
struct day_change {
    int32_t date;
    bool is_edit;    /* It did more than add ticks. */
    int64_t from_ns; /* No earlier tick is affected. */
    int64_t added_count;
};

/* Extends the last bar, or cuts again from the first that is affected. `added` is some or all of
 * the symbol's new ticks, sorted. Work beyond what those account for is taken from `budget`, and
 * if that does not cover it, it is left pending. Returns the gap that it made, if any. */
enum activity_gap activity_refresh(const struct activity_day *day, struct activity_series series,
                                   const struct day_change *change, const struct tick_list *added,
                                   int64_t *budget);

/* Cuts more of a pending day, for about as much as is in `budget`. Returns the day's gap. */
enum activity_gap activity_advance(const struct activity_day *day, struct activity_series series,
                                   int64_t *budget);
