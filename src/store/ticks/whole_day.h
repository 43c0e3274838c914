/* Whether all ticks of a trading day are kept. Only ticks that were counted are ever kept, so it is
 * enough that those in the session are as many as the day's bars have counted. */
#pragma once

#include "store/bars/catalog.h"

/* The times that market_day() gives this date, with those outside its session. */
struct time_range whole_day_times(const struct market *market, int32_t date);

/* How many ticks the stored bars have in that day's session. */
int64_t whole_day_counted(struct sql *sql, const struct stored_symbol *symbol, int32_t date);

/* Fails, naming the day and the way out, unless `kept` ticks are all that the stored bars have in
 * that day's session. */
MUST_USE bool whole_day_check(struct sql *sql, const struct stored_symbol *symbol, int32_t date,
                              int64_t kept, struct error *err);
