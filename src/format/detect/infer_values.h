/* Infers from a source's first records what one value alone cannot show: the decimal mark, the
 * order of day and month, the number of digits in a time of day, and the length of OHLC records. */
#pragma once

#include "format/detect/outline.h"

/* Both keep any setting that the user gave, and append one line for each warning. */
MUST_USE bool infer_decimal_mark(struct layout *layout, struct text records,
                                 struct buffer *warnings, struct error *err);
MUST_USE bool infer_clock_digits(struct layout *layout, struct text records,
                                 struct buffer *warnings, struct error *err);

/* The order that most dates in `records` demand, or ORDER_UNKNOWN if none does. `needed` is set if
 * a date was seen that cannot be read without one. */
enum date_order infer_date_order(const struct layout *layout, struct text records, bool *needed);

/* Whether dates such as 25/01/13 mostly jump by a year or more, which suggests that they are really
 * YY/MM/DD. */
bool infer_year_may_be_first(const struct layout *layout, struct text records);

/* Infers the length of OHLC records. Without `look_ahead`, it only recognises daily records, by
 * their dates having no time. */
MUST_USE bool infer_span(struct layout *layout, struct text records, bool look_ahead,
                         struct buffer *warnings, struct error *err);

/* The first readable time; zeroed if there is none. */
struct stamp infer_first_stamp(const struct layout *layout, struct text records);
