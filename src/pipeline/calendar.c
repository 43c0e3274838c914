#include "pipeline/calendar.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/cuts.h"

struct calendar {
    struct market **markets;
    size_t market_count, market_capacity;
    struct interval *intervals;
    size_t interval_count, interval_capacity;
    bool changed;
    struct cuts *cuts;
    struct calendar_view *view;
};

struct calendar *calendar_create(void)
{
    struct calendar *calendar = memory_new(1, sizeof *calendar);
    calendar->cuts = cuts_create();
    return calendar;
}

void calendar_destroy(struct calendar *calendar)
{
    for (struct calendar_view *view = calendar->view, *older; view != NULL; view = older) {
        older = view->older;
        cuts_release_grid(&view->grid);
        free(view);
    }
    for (size_t i = 0; i < calendar->market_count; i++) {
        market_destroy(calendar->markets[i]);
    }
    free(calendar->markets);
    free(calendar->intervals);
    free(calendar->cuts);
    free(calendar);
}

void calendar_add(void *context, const struct market *market, struct interval interval)
{
    struct calendar *calendar = context;
    size_t at = 0;
    while (at < calendar->market_count && !market_equal(calendar->markets[at], market)) {
        at++;
    }
    if (at == calendar->market_count) {
        RESERVE(calendar->markets, calendar->market_capacity, at + 1);
        calendar->markets[calendar->market_count++] = market_copy(market);
        calendar->changed = true;
    }
    for (at = 0;
         at < calendar->interval_count && !interval_equal(calendar->intervals[at], interval);) {
        at++;
    }
    if (at == calendar->interval_count) {
        RESERVE(calendar->intervals, calendar->interval_capacity, at + 1);
        calendar->intervals[calendar->interval_count++] = interval;
        calendar->changed = true;
    }
}

void calendar_add_rules(struct calendar *calendar, const struct rules *rules)
{
    struct market *utc = market_create_utc();
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        struct intervals intervals =
            rule->intervals.count > 0 ? rule->intervals : intervals_default();
        for (size_t i = 0; i < intervals.count; i++) {
            calendar_add(calendar, rule->market != NULL ? rule->market : utc, intervals.items[i]);
        }
    }
    market_destroy(utc);
}

const struct calendar_view *calendar_view(struct calendar *calendar)
{
    bool finer = false;
    const struct zone *zone = calendar->market_count == 0 ? NULL : calendar->markets[0]->zone;
    for (size_t m = 0; m < calendar->market_count; m++) {
        const struct market *market = calendar->markets[m];
        zone = zone != NULL && strcmp(zone->name, market->zone->name) == 0 ? zone : NULL;
        /* Add every pair, since rules can combine any market with any stored interval. */
        for (size_t i = 0; calendar->changed && i < calendar->interval_count; i++) {
            finer |= cuts_add(calendar->cuts, market, calendar->intervals[i]);
        }
    }
    calendar->changed = false;
    if (finer || calendar->view == NULL || zone != calendar->view->common_zone) {
        struct calendar_view *view = memory_new(1, sizeof *view);
        *view = (struct calendar_view){cuts_make_grid(calendar->cuts), zone, calendar->view};
        calendar->view = view;
    }
    return calendar->view;
}
