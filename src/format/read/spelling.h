/* The grammar of written dates and times of day. */
#pragma once

#include "format/read/stamp.h"

/* Takes a date from the front of `text`: 2025-01-06, 20250106, 6/1/2025, 6-Jan-25, "Mon, Jan 6,
 * 2025" and the like. An ambiguous date is consumed too, but gives STAMP_NEEDS_ORDER. */
enum stamp_fault time_syntax_take_date(struct text *text, enum date_order order, int32_t *date);

/* Skips the separator between a date and its time of day. */
struct text time_syntax_skip_separator(struct text text);

/* Parses all of `text`, such as 14:30, 2:30:00.5 PM or 143000+0100, adds it to a stamp at midnight,
 * and sets the stamp's kind. A time without colons is padded with leading zeros to `digits` digits;
 * 0 means no padding. */
bool time_syntax_add_clock(struct text text, int digits, struct stamp *stamp);

/* Takes the digits of a fraction of a second. Those past the ninth are dropped. */
bool time_syntax_take_fraction(struct text *text, int64_t *fraction_ns);
