#include "pipeline/calendar.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/cuts.h"

struct calendar {
    pthread_mutex_t mutex;
    struct market **markets;
    size_t market_count, market_capacity;
    struct calendar_view *view; /* The newest. */
};

struct calendar *calendar_create(void)
{
    struct calendar *calendar = memory_new(1, sizeof *calendar);
    pthread_mutex_init(&calendar->mutex, NULL);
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
    pthread_mutex_destroy(&calendar->mutex);
    free(calendar);
}

static bool add_market(struct calendar *calendar, const struct market *market)
{
    size_t at = 0;
    pthread_mutex_lock(&calendar->mutex);
    while (at < calendar->market_count && !market_equal(calendar->markets[at], market)) {
        at++;
    }
    bool is_new = at == calendar->market_count;
    if (is_new) {
        RESERVE(calendar->markets, calendar->market_capacity, at + 1);
        calendar->markets[calendar->market_count++] = market_copy(market);
    }
    pthread_mutex_unlock(&calendar->mutex);
    return is_new;
}

void calendar_add(void *context, const struct market *market)
{
    add_market(context, market);
}

bool calendar_add_rules(struct calendar *calendar, const struct rules *rules)
{
    struct market *utc = market_create_utc();
    bool has_new = false;
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        has_new |= add_market(calendar, rule->market != NULL ? rule->market : utc);
    }
    market_destroy(utc);
    return has_new;
}

static struct calendar_view *add_view(struct calendar *calendar, int32_t step_s)
{
    struct interval interval =
        step_s == STEP_SESSION ? INTERVAL_DAY : (struct interval){step_s, UNIT_SECOND};
    struct cuts *cuts = cuts_create();
    const struct zone *zone = calendar->market_count == 0 ? NULL : calendar->markets[0]->zone;
    for (size_t i = 0; i < calendar->market_count; i++) {
        const struct market *market = calendar->markets[i];
        zone = zone != NULL && strcmp(zone->name, market->zone->name) == 0 ? zone : NULL;
        cuts_add(cuts, market, interval);
    }
    struct calendar_view *view = memory_new(1, sizeof *view);
    *view = (struct calendar_view){cuts_make_grid(cuts), step_s, zone, calendar->market_count,
                                   calendar->view};
    free(cuts);
    return calendar->view = view;
}

const struct calendar_view *calendar_view(struct calendar *calendar, int32_t step_s)
{
    pthread_mutex_lock(&calendar->mutex);
    const struct calendar_view *view = calendar->view;
    while (view != NULL && view->step_s != step_s) {
        view = view->older;
    }
    if (view == NULL || view->market_count < calendar->market_count) {
        view = add_view(calendar, step_s);
    }
    pthread_mutex_unlock(&calendar->mutex);
    return view;
}
