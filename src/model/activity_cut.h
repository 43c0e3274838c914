/* The rule that cuts a trading day's ticks into activity bars. Ticks are taken whole, in the order
 * of tick_list_sort(). A bar ends with the tick that reaches N, and nothing carries over. */
#pragma once

#include "model/kept_tick.h"
#include "model/row.h"

/* A day's last bar so far, which is all that the rule needs to go on. */
struct activity_cut {
    struct activity activity;
    struct row row;       /* Its number is 0 before the day's first tick. */
    __uint128_t progress; /* Towards N, in units of 10^-18. It is 0 once the bar is full. */
};

struct activity_cut activity_cut_begin(struct activity activity, int32_t date);

/* Adds the day's next tick, to a new bar if the last is full. Returns whether it fills the bar. */
bool activity_cut_add(struct activity_cut *cut, const struct kept_tick *tick);

/* Whether a tick that has just arrived can be given to activity_cut_add(). It must come after all
 * the others, or else fall within the last bar and leave that short of N. */
bool activity_cut_can_add(const struct activity_cut *cut, const struct kept_tick *tick);
