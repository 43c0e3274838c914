/* Collects the markets and intervals in use, and builds one grid for all of them. The grid only
 * ever gets finer. Not thread-safe, but the views that it returns are immutable. */
#pragma once

#include "model/cell.h"
#include "model/rules.h"

struct calendar_view {
    struct grid grid;
    const struct zone *common_zone; /* NULL if the markets lie in several. */
    struct calendar_view *older;
};

struct calendar;

struct calendar *calendar_create(void);
void calendar_destroy(struct calendar *calendar);

/* `context` is a calendar, as store_list_series() passes it. */
void calendar_add(void *context, const struct market *market, struct interval interval);
void calendar_add_rules(struct calendar *calendar, const struct rules *rules);

/* Returns the current view, rebuilt if additions require it. Views stay valid until the calendar is
 * destroyed. */
const struct calendar_view *calendar_view(struct calendar *calendar);
