#include "store/repair/preview.h"

#include "base/memory.h"

struct previewed_symbol *preview_count_day(struct repair_preview *plan, struct text symbol,
                                           int32_t date, int64_t stored_ticks, int64_t new_ticks)
{
    size_t known = plan->symbols.count;
    uint32_t id = symbols_intern(&plan->symbols, symbol);
    if (id == known) {
        RESERVE(plan->items, plan->capacity, known + 1);
        plan->items[id] = (struct previewed_symbol){.first_date = date};
    }
    struct previewed_symbol *item = &plan->items[id];
    item->days++;
    item->new_days += stored_ticks == 0;
    item->last_date = date;
    item->stored_ticks += stored_ticks;
    item->new_ticks += new_ticks;
    return item;
}
