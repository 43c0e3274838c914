/* Finds what a symbol lacks: trade ids between those that were seen, and sessions' time with no
 * bar. */
#pragma once

#include "store/catalog.h"

/* [first, last] in ids, or [first, last) in Unix seconds. */
struct gap {
    int64_t first, last;
    int32_t first_date, last_date; /* The trading dates that it may lie in. */
};

struct gap_search {
    struct sql *sql;
    const struct listing *listing;
    int32_t first_date, last_date; /* DATE_FIRST and DATE_LAST leave the ends to the stored bars. */
    void (*take)(void *context, const struct gap *gap);
    void *context;
};

/* Whether the symbol has ids that are numbers. */
bool gaps_can_go_by_ids(const struct gap_search *search);

/* Each venue is searched on its own. */
void gaps_in_ids(const struct gap_search *search);

/* Those longer than `least_s`, and before `now_s`. Returns the interval of the bars that it went
 * by. */
struct interval gaps_in_time(const struct gap_search *search, int64_t least_s, int64_t now_s);
