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
