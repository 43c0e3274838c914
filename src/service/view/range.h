/* The interval and the range of times that a reader asks for. Failures are ERROR_CONFIG. */
#pragma once

#include "format/read/stamp.h"
#include "store/query.h"

/* NULL is 1d. */
MUST_USE bool range_interval(const char *text, struct interval *out, struct error *err);

/* One end of a range, as it was written. */
MUST_USE bool range_read_stamp(const char *text, bool is_end, struct stamp *out, struct error *err);

/* Sets the bounds of `wanted`, which has its interval. Either text may be NULL. A date stands for
 * its whole session, and a time with no offset is the market's. An activity bar can also be named
 * by its day and number, as in 2025-01-06@12. */
MUST_USE bool range_parse(const struct market *market, const char *from, const char *to,
                          struct bars_wanted *wanted, struct error *err);

/* The bound that stands for a row_key(). */
struct date_text range_bound_of_key(struct interval interval, int64_t key);

/* The start of the bar that holds a time, or the time itself if none does. */
int64_t range_start_of_bar(const struct market *market, struct interval interval, int64_t time_s);
