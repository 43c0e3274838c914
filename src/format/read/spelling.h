/* The grammar of written dates and clocks, for stamp.c. */
#pragma once

#include "format/read/stamp.h"

/* Takes a date from the front: 2025-01-06, 20250106, 6/1/2025, 6-Jan-25, Mon, Jan 6, 2025 and their
 * kin. A date that needs an order that was not given is taken too, but not stored. */
enum stamp_fault spelling_take_date(struct text *text, enum date_order order, int32_t *date);

/* Without what parts a date from its clock. */
struct text spelling_skip_gap(struct text text);

/* Adds a whole field such as 14:30, 2:30:00.5 PM or 143000+0100 to a stamp at midnight, and sets
 * its kind. A clock without colons has `digits` digits, less leading zeros; 0 means all of them. */
bool spelling_add_clock(struct text text, int digits, struct stamp *stamp);

/* Takes the digits of a fraction of a second. Those past the ninth are dropped. */
bool spelling_take_fraction(struct text *text, int64_t *fraction_ns);
