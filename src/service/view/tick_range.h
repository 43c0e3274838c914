/* The ticks that a reader asks for. */
#pragma once

#include "store/tick_query.h"

/* As the user wrote them. Any may be NULL. */
struct tick_bounds {
    const char *from, *to, *above, *below;
};

/* A date stands for its session and the ticks around it, and a time with no offset is the market's.
 * A time in `to` is left out, unless `from` is the same. Failures are ERROR_CONFIG. */
MUST_USE bool tick_range_parse(const struct market *market, struct tick_bounds bounds,
                               struct ticks_wanted *out, struct error *err);
