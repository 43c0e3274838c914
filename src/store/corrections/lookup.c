/* Finds the corrections that a worker must apply to a chunk. */
#include <stdlib.h>

#include "base/memory.h"
#include "store/corrections.h"
#include "store/db/internal.h"

#define SAME_DAY_NS (2 * DAY_NS) /* No two ticks of a trading day are further apart. */

struct lookup {
    struct store *store;
    const struct batch *batch;
    struct corrections *out;
    struct sql *sql; /* These two are set at first need. */
    struct ids ids;
};

/* By symbol id. The caller frees it. */
static struct time_range *find_times(const struct batch *batch)
{
    struct time_range *times = memory_new(batch->partials.symbols.count, sizeof *times);
    for (size_t i = 0; i < batch->partials.symbols.count; i++) {
        times[i] = NO_TIMES;
    }
    for (size_t i = 0; i < batch->partials.count; i++) {
        const struct partial *partial = &batch->partials.items[i];
        time_range_widen(&times[partial->symbol], partial->bar.first_ns, partial->bar.last_ns);
    }
    for (size_t i = 0; i < batch->total_count; i++) {
        const struct tick *tick = &batch->totals[i].tick;
        time_range_widen(&times[tick->symbol], tick->time_ns, tick->time_ns);
    }
    return times;
}

static struct time_range around(struct time_range times, int64_t margin_ns)
{
    return (struct time_range){times.from_ns - margin_ns, times.to_ns + margin_ns};
}

static struct sql *connect(struct lookup *lookup)
{
    if (lookup->sql == NULL) {
        for (size_t i = 0; i < lookup->batch->ids.count; i++) {
            ids_add(&lookup->ids, lookup->batch->ids.items[i]);
        }
        ids_settle(&lookup->ids);
        lookup->sql = store_begin_reading(lookup->store);
        sql_begin(lookup->sql);
    }
    return lookup->sql;
}

static void look_up_symbol(struct lookup *lookup, struct text symbol, struct time_range times)
{
    struct time_range corrected = corrected_times_of(&lookup->store->corrected, symbol);
    if (time_ranges_meet(corrected, around(times, SAME_TRADE_NS))) {
        record_find_by_time(connect(lookup), symbol, around(times, SAME_TRADE_NS), lookup->out);
    }
    if (lookup->batch->ids.count == 0 || !time_ranges_meet(corrected, around(times, SAME_DAY_NS))) {
        return;
    }
    struct sql *sql = connect(lookup);
    struct ids ids = ids_of_symbol(&lookup->ids, ids_key(symbol));
    for (size_t i = 0; i < ids.count; i++) {
        const struct id_range *range = &ids.items[i];
        record_find_by_id(sql, symbol, range->first, range->last,
                          (struct date_range){range->scope.day, range->scope.day}, lookup->out);
    }
}

bool store_find_corrections(struct store *store, const struct batch *batch, struct corrections *out,
                            struct error *err)
{
    struct lookup lookup = {store->real != NULL ? store->real : store, batch, out};
    if (!lookup.store->corrected.has_any) {
        return true;
    }
    struct time_range *times = find_times(batch);
    for (uint32_t id = 0; id < batch->partials.symbols.count; id++) {
        if (!time_range_is_empty(times[id])) {
            look_up_symbol(&lookup, batch_symbol_name(batch, id), times[id]);
        }
    }
    free(times);
    ids_release(&lookup.ids);
    return lookup.sql == NULL || store_end_reading(lookup.store, err);
}
