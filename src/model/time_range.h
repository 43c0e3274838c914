/* A stretch of time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* [from_ns, to_ns] */
struct time_range {
    int64_t from_ns, to_ns;
};

#define NO_TIMES ((struct time_range){INT64_MAX, INT64_MIN})

static inline bool time_range_is_empty(struct time_range range)
{
    return range.from_ns > range.to_ns;
}

static inline void time_range_widen(struct time_range *range, int64_t from_ns, int64_t to_ns)
{
    range->from_ns = from_ns < range->from_ns ? from_ns : range->from_ns;
    range->to_ns = to_ns > range->to_ns ? to_ns : range->to_ns;
}
