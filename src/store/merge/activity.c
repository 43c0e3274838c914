/* Merges activity bars. A day that one shard has keeps its bars, and a shared one is cut again. */

#include "store/activity/refresh.h"
#include "store/merge/internal.h"

void merge_activity(struct merge *merge, const struct merged_symbol *pair)
{
    struct activity_list own, merged;
    activity_list_read(&merge->shard, pair->own->name, &own);
    activity_list_read(&merge->out, pair->own->name, &merged);
    for (const struct activity_series *series = own.items; series < own.items + own.count;
         series++) {
        struct error err;
        if (activity_list_find(&merged, series->activity).id == 0 &&
            !activity_list_add(&merge->out, pair->own->name, &merged, series->activity, &err)) {
            merge_refuse(merge, pair->first_shard, "%s", err.text);
        }
        sqlite3_stmt *rows = sql_query(&merge->shard,
                                       "SELECT * FROM store_activity_history WHERE series = ?1 "
                                       "UNION ALL "
                                       "SELECT * FROM store_activity_live WHERE series = ?1",
                                       "i", series->id);
        sql_copy_rows(&merge->out, "INSERT OR IGNORE INTO store_activity_history", &merge->shard,
                      rows, activity_list_find(&merged, series->activity).id - series->id);
    }
}

/* No shard's bars reach the merged count of a day that another shard has ticks of. */
static void settle_day(struct merge *merge, const struct activity_day *day,
                       struct activity_series series)
{
    struct activity_rows rows = activity_rows_of(&merge->out, series, day->date);
    int64_t ticks = activity_rows_before(&rows, INT64_MAX, INT64_MAX).row.place.ticks;
    if (ticks >= day->ticks) {
        return;
    }
    activity_rows_delete_from(&rows, 1);
    if (activity_advance(day, series, &(int64_t){INT64_MAX}) == GAP_UNKEPT && ticks > 0) {
        struct interval_name name = activity_name(series.activity);
        notices_add(&merge->report->notices, NOTICE_EXPIRED, name.text,
                    "%s bars are left out of days that shards share and whose ticks are not all "
                    "kept, such as %s for %s",
                    name.text, rows.day.text, day->symbol->name.data);
    }
}

void merge_settle_activity(struct merge *merge)
{
    struct sql *out = &merge->out;
    struct tick_log log = {0};
    tick_log_load(&log, out, (struct text){0});
    for (uint32_t id = 0; id < merge->catalog.names.count; id++) {
        const struct stored_symbol *symbol = &merge->catalog.symbols[id];
        struct activity_list list;
        activity_list_read(out, symbol->name, &list);
        for (int32_t date = DATE_FIRST;
             list.count > 0 && activity_day_find(out, symbol, 0, true, &date); date++) {
            struct activity_day day = activity_day_of(out, &log, symbol, date);
            for (size_t i = 0; i < list.count; i++) {
                settle_day(merge, &day, list.items[i]);
            }
        }
    }
    tick_log_release(&log);
}
