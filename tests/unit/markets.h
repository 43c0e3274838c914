/* Markets for tests. The caller destroys each. */
#pragma once

#include "model/market.h"

struct zone *zone_named(const char *name);
struct market *market_in(const char *zone, struct market_options terms);

/* 09:30-16:00 on weekdays. It closes at 13:00 on 2025-07-03, and is shut on 2025-07-04. */
struct market *market_of_new_york(void);

/* 17:00-16:00 on weekdays. */
struct market *market_of_chicago(void);

struct interval interval_named(const char *name);
