/* A file of holidays: on each line a date, the local time of an early close if the market opens,
 * and any remark, in any order. Commas, semicolons, tabs or spaces part them, and # begins a
 * comment. Headings may stand before the first date. */
#pragma once

#include "config/options.h"

/* Reads the file that OPTION_HOLIDAYS names, if any, into OPTION_HOLIDAY_LIST. */
MUST_USE bool holidays_load(struct options *options, struct error *err);
