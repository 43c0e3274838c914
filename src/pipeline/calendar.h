/* Collects the markets in use, and builds grids on which ticks of any of them can be folded. For
 * any thread. */
#pragma once

#include "model/cell.h"
#include "model/rules.h"

/* Immutable, and valid until the calendar is destroyed. */
struct calendar_view {
    struct grid grid;
    int32_t step_s;                 /* See interval.h. */
    const struct zone *common_zone; /* NULL if the markets lie in several. */
    size_t market_count;
    struct calendar_view *older;
};

struct calendar;

struct calendar *calendar_create(void);
void calendar_destroy(struct calendar *calendar);

/* `context` is a calendar, as store_list_markets() passes it. */
void calendar_add(void *context, const struct market *market);

/* Returns whether the rules had a new market, which the views made before do not serve. */
bool calendar_add_rules(struct calendar *calendar, const struct rules *rules);

const struct calendar_view *calendar_view(struct calendar *calendar, int32_t step_s);
