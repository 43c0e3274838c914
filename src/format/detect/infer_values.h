/* Infers what no single value says from a source's first records: the decimal mark, the order of
 * day and month, the width of clocks, and the length of OHLC records. */
#pragma once

#include "format/detect/outline.h"

/* Each leaves alone what the request gave, and appends warnings, a line each. */
MUST_USE bool habits_decimal_mark(struct layout *layout, struct text records,
                                  struct buffer *warnings, struct error *err);
MUST_USE bool habits_clock_digits(struct layout *layout, struct text records,
                                  struct buffer *warnings, struct error *err);

/* The order that most dates in `records` demand, or ORDER_UNKNOWN if none does. `needed` is set if
 * a date was seen that cannot be read without one. */
enum date_order habits_date_order(const struct layout *layout, struct text records, bool *needed);

/* Whether dates such as 25/01/13 mostly move by years, as they would if their end were the day. */
bool habits_year_may_be_first(const struct layout *layout, struct text records);

/* Without `look_ahead`, only a bare date gives a span. */
MUST_USE bool habits_span(struct layout *layout, struct text records, bool look_ahead,
                          struct buffer *warnings, struct error *err);

/* The first readable time; zeroed if there is none. */
struct stamp habits_first_stamp(const struct layout *layout, struct text records);
