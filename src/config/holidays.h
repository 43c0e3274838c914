/* A file of holidays: on each line a date, then the time of an early close if the market opens,
 * then any remark. Commas, semicolons, tabs or spaces part them, and # begins a comment. */
#pragma once

#include "config/options.h"

/* Reads the file that OPTION_HOLIDAYS names, if any, into OPTION_HOLIDAY_LIST. */
MUST_USE bool holidays_load(struct options *options, struct error *err);
