#include "pipeline/id_filter.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/known.h"

#define SEVERAL_VENUES (-1)

/* What has been looked up about one of the chunk's symbols. */
struct symbol_cache {
    bool known;
    enum id_use use;
    uint64_t key;
    const struct market *market;
    struct period session; /* The last that was looked up. */
    int32_t asked_date;    /* Likewise, for IDS_USED_ON_SOME_DAYS. */
    bool date_keeps_ids;
    size_t newest; /* 1 + the position of its newest range. */
};

/* State for each range of new ids, at the same index. */
struct admitted_range {
    size_t offset;    /* In `passed`. */
    size_t day_start; /* The first range of its day, which has the day's `venue`. */
    int64_t venue;    /* The only one so far; 0 for none, or SEVERAL_VENUES. */
};

void id_filter_release(struct id_filter *filter)
{
    free(filter->cached);
    free(filter->admitted);
    free(filter->passed);
}

void id_filter_begin(struct id_filter *filter, const struct symbol_naming *naming, enum dedup dedup,
                     const struct symbols *keys)
{
    filter->naming = naming;
    filter->dedup = dedup;
    filter->keys = keys;
    filter->count = 0;
}

static enum id_use find_use(const struct id_filter *filter, struct text name)
{
    if (dedup_is_on(filter->dedup)) {
        return IDS_USED;
    }
    return !store_dedups(filter->naming->store, name) ? IDS_UNUSED
           : filter->dedup == DEDUP_OFF               ? IDS_USED_ON_SOME_DAYS
                                                      : IDS_USED;
}

static struct symbol_cache *look_up_symbol(struct id_filter *filter, uint32_t symbol)
{
    while (filter->count <= symbol) {
        RESERVE(filter->cached, filter->capacity, filter->count + 1);
        filter->cached[filter->count++].known = false;
    }
    struct symbol_cache *cached = &filter->cached[symbol];
    if (!cached->known) {
        const struct symbol_naming *naming = filter->naming;
        struct full_name full = naming_full_name(naming, symbols_name(filter->keys, symbol));
        struct text name = text_of(full.text);
        *cached = (struct symbol_cache){true, find_use(filter, name), ids_key(name),
                                        store_market_of(naming->store, naming->rules, name),
                                        .asked_date = INT32_MIN};
    }
    return cached;
}

enum id_use id_filter_use_of(struct id_filter *filter, uint32_t symbol)
{
    return look_up_symbol(filter, symbol)->use;
}

bool id_filter_uses_id(struct id_filter *filter, const struct tick *tick)
{
    struct symbol_cache *cached = look_up_symbol(filter, tick->symbol);
    if (cached->use != IDS_USED_ON_SOME_DAYS) {
        return cached->use == IDS_USED;
    }
    int32_t date = market_day(cached->market, tick->time_ns, &cached->session);
    if (date != cached->asked_date) {
        struct full_name name =
            naming_full_name(filter->naming, symbols_name(filter->keys, tick->symbol));
        cached->asked_date = date;
        cached->date_keeps_ids =
            store_day_keeps_ids(filter->naming->store, text_of(name.text), date);
    }
    return cached->date_keeps_ids;
}

static struct id_scope scope_of(struct symbol_cache *cached, int64_t time_ns, struct trade_id id)
{
    return (struct id_scope){cached->key, market_day(cached->market, time_ns, &cached->session),
                             id.kind, id.venue};
}

struct id_scope id_filter_scope(struct id_filter *filter, const struct tick *tick,
                                struct trade_id id)
{
    return scope_of(look_up_symbol(filter, tick->symbol), tick->time_ns, id);
}

/* Extends the symbol's last range if it can, so that consecutive ids need almost no sorting. */
static void append_range(struct symbol_cache *cached, struct id_range range, struct ids *out)
{
    struct id_range *newest = cached->newest == 0 ? NULL : &out->items[cached->newest - 1];
    if (newest != NULL && newest->last + 1 == range.first &&
        id_scope_compare(&newest->scope, &range.scope) == 0) {
        newest->last = range.last;
    } else {
        ids_add(out, range);
        cached->newest = out->count;
    }
}

void id_filter_collect(struct id_filter *filter, const struct tick *tick, struct trade_id id,
                       struct ids *out)
{
    struct symbol_cache *cached = look_up_symbol(filter, tick->symbol);
    append_range(cached,
                 (struct id_range){scope_of(cached, tick->time_ns, id), id.number, id.number}, out);
}

void id_filter_collect_scanned(struct id_filter *filter, const struct partials *partials,
                               struct trade_id numbering, struct ids *out)
{
    for (size_t i = 0; i < partials->run_count; i++) {
        const struct id_run *run = &partials->runs[i];
        const struct partial *partial = &partials->items[run->item];
        struct symbol_cache *cached = look_up_symbol(filter, partial->symbol);
        append_range(cached,
                     (struct id_range){scope_of(cached, partial->bar.first_ns, numbering),
                                       run->first, run->last},
                     out);
    }
}

/* The venue of a day's ranges, which are sorted by venue: 0 for none, or SEVERAL_VENUES. */
static int64_t only_venue(struct ids day)
{
    return day.count == 0                                                   ? 0
           : day.items->scope.venue == day.items[day.count - 1].scope.venue ? day.items->scope.venue
                                                                            : SEVERAL_VENUES;
}

bool id_filter_mixes_venues(const struct ids *new_ids, const struct ids *earlier_venues)
{
    for (size_t at = 0; at < new_ids->count;) {
        const struct id_scope *scope = &new_ids->items[at].scope;
        struct ids day = ids_of_day(new_ids, scope->symbol, scope->day);
        int64_t earlier = only_venue(ids_of_day(earlier_venues, scope->symbol, scope->day));
        if (only_venue(day) == SEVERAL_VENUES || (earlier != 0 && earlier != only_venue(day))) {
            return true;
        }
        at += day.count;
    }
    return false;
}

void id_filter_admit(struct id_filter *filter, const struct ids *new_ids,
                     const struct ids *earlier_venues)
{
    size_t total = 0;
    free(filter->admitted);
    free(filter->passed);
    filter->new_ids = new_ids;
    filter->admitted = memory_new(new_ids->count, sizeof *filter->admitted);
    for (size_t i = 0, day_start = 0; i < new_ids->count; i++) {
        const struct id_scope *scope = &new_ids->items[i].scope;
        const struct id_scope *first = &new_ids->items[day_start].scope;
        day_start = scope->symbol == first->symbol && scope->day == first->day ? day_start : i;
        filter->admitted[i] = (struct admitted_range){total, day_start};
        if (day_start == i) {
            filter->admitted[i].venue =
                only_venue(ids_of_day(earlier_venues, scope->symbol, scope->day));
        }
        total += (size_t)(new_ids->items[i].last - new_ids->items[i].first) + 1;
    }
    filter->passed = memory_new(total, sizeof *filter->passed);
}

bool id_filter_passes(struct id_filter *filter, const struct tick *tick, struct trade_id id,
                      bool *has_one_venue)
{
    size_t at =
        ids_find(filter->new_ids, scope_of(look_up_symbol(filter, tick->symbol), tick->time_ns, id),
                 id.number);
    if (at == SIZE_MAX) {
        return false;
    }
    const struct admitted_range *range = &filter->admitted[at];
    int64_t *venue = &filter->admitted[range->day_start].venue;
    *venue = *venue == 0 || *venue == id.venue ? id.venue : SEVERAL_VENUES;
    *has_one_venue = *venue != SEVERAL_VENUES;

    bool *passed =
        &filter->passed[range->offset + (size_t)(id.number - filter->new_ids->items[at].first)];
    bool is_first = !*passed;
    *passed = true;
    return is_first;
}
