/* Every market and interval that the database or a command uses, and the grid that suits them all.
 * It only ever grows finer. Not thread-safe, but what it gives out never changes. */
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

/* The same view as before, unless additions call for a new one. It lasts as long as the calendar.
 */
const struct calendar_view *calendar_view(struct calendar *calendar);
