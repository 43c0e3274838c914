#include "store/tables.h"

#include "core/memory.h"

void tables_note_change(struct tables *tables, struct text symbol, struct time_range times)
{
    if (!tables->observed || times.from_ns > times.to_ns) {
        return;
    }
    size_t known = tables->changed.count;
    uint32_t id = symbols_intern(&tables->changed, symbol);
    if (id == known) {
        RESERVE(tables->changed_times, tables->changed_capacity, known + 1);
        tables->changed_times[id] = NO_TIMES;
    }
    time_range_widen(&tables->changed_times[id], times.from_ns, times.to_ns);
}

const struct market *tables_first_market(const struct tables *tables, struct text symbol)
{
    const struct listing *inherited =
        tables->parent == NULL ? NULL : catalog_find(tables->parent, symbol);
    return inherited != NULL ? inherited->market : tables->utc;
}

void tables_note_replacement(struct tables *tables, struct text symbol, struct time_range times)
{
    size_t known = tables->replaced.count;
    uint32_t id = symbols_intern(&tables->replaced, symbol);
    if (id == known) {
        RESERVE(tables->replaced_days, tables->replaced_capacity, known + 1);
        tables->replaced_days[id].times = NO_TIMES;
    }
    time_range_widen(&tables->replaced_days[id].times, times.from_ns, times.to_ns);
    tables->replaced_days[id].serial = ++tables->replacements;
}

bool tables_was_replaced(const struct tables *tables, struct text symbol, struct time_range times,
                         int64_t serial)
{
    uint32_t id = symbols_find(&tables->replaced, symbol);
    const struct replaced_days *days = id == SYMBOL_NONE ? NULL : &tables->replaced_days[id];
    return days != NULL && days->serial > serial && times.from_ns <= days->times.to_ns &&
           times.to_ns >= days->times.from_ns;
}
