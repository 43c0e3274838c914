/* Counts kept ticks, decoding only those at the ends of the range. */
#pragma once

#include "store/ticks/log.h"

/* `log` is the transaction's, or NULL to read it. Failures stay in `sql`. */
int64_t ticks_count(struct sql *sql, const struct tick_log *log, struct text symbol,
                    struct time_range times);
