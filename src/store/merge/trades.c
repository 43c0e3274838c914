/* Refuses a shard that repeats trades of an earlier shard, as an import would. */
#include <inttypes.h>
#include <sys/param.h>

#include "model/date.h"
#include "store/bars/days.h"
#include "store/bars/totals.h"
#include "store/bars/trade_ids.h"
#include "store/db/connection.h"
#include "store/merge/internal.h"
#include "store/sources/repeats.h"

/* The lowest id of the range that the database has too, if there is one. */
static bool find_shared(struct sql *sql, struct text symbol, struct id_range range, int64_t *id)
{
    struct ids found = {0};
    trade_ids_find(sql, symbol, &(struct ids){&range, 1}, &found, NULL);
    ids_settle(&found);
    bool is_shared = found.count > 0;
    *id = is_shared ? MAX(range.first, found.items->first) : 0;
    ids_release(&found);
    return is_shared;
}

static bool shard_has(const char *path, struct text symbol, struct id_range range)
{
    struct sql sql;
    bool has = database_open_reader(&sql, path, &(struct error){0}) &&
               find_shared(&sql, symbol, range, &(int64_t){0});
    sql_close(&sql);
    return has;
}

static void refuse_id(struct merge *merge, struct text symbol, struct id_scope scope, int64_t id)
{
    size_t other = 0;
    while (other + 1 < merge->at &&
           !shard_has(merge->paths[other], symbol, (struct id_range){scope, id, id})) {
        other++;
    }
    if (id < 0) {
        merge_refuse(merge, other, "they share a trade id of %s on %s", symbol.data,
                     date_format(scope.day).text);
    } else {
        merge_refuse(merge, other, "they share the trade id %" PRId64 " of %s on %s", id,
                     symbol.data, date_format(scope.day).text);
    }
}

/* All ids are compared before any is added. Otherwise the shard's ids without a venue would match
 * its own ids with one. */
static void merge_day(struct merge *merge, const struct merged_symbol *symbol, int32_t date)
{
    struct sql *out = &merge->out;
    struct id_day own = id_days_read(&merge->shard, symbol->own->id, date);
    struct id_day earlier = id_days_find(out, symbol->merged, date);
    struct id_range range;
    if (!id_kinds_agree(own.kind, earlier.kind)) {
        merge_refuse(merge, symbol->first_shard,
                     "they have different kinds of trade id for %s on %s, so shared trades could "
                     "not be told",
                     symbol->own->name.data, date_format(date).text);
    }
    sqlite3_stmt *selection = trade_ids_select_day(&merge->shard, symbol->own->id, date);
    for (int64_t id; earlier.keeps_ids && trade_ids_next(&merge->shard, selection, &range);) {
        if (find_shared(out, symbol->own->name, range, &id)) {
            refuse_id(merge, symbol->own->name, range.scope, id);
        }
    }
    id_days_extend(out, symbol->merged, own);
    while (trade_ids_next(&merge->shard, selection, &range)) {
        trade_ids_join(out, symbol->merged->id, range);
    }
}

static void merge_ids(struct merge *merge, const struct merged_symbol *symbol)
{
    struct sql *out = &merge->out;
    if (symbol->own->dedup) {
        catalog_set_dedup(&merge->catalog, out, symbol->merged);
    }
    for (int32_t date = DATE_FIRST; id_days_next(out, symbol->merged->id, &date, DATE_LAST);
         date++) {
        if (!id_days_read(&merge->shard, symbol->own->id, date).keeps_ids &&
            days_has_bars(&merge->shard, symbol->own, date)) {
            id_days_extend(out, symbol->merged, (struct id_day){date});
        }
    }
    for (int32_t date = DATE_FIRST;
         !out->failed && id_days_next(&merge->shard, symbol->own->id, &date, DATE_LAST); date++) {
        merge_day(merge, symbol, date);
    }
}

static void compare_bars(struct merge *merge, const struct merged_symbol *symbol,
                         const struct series *own)
{
    struct repeat_search search = {&merge->out, symbol->merged,
                                   stored_symbol_find(symbol->merged, own->interval)->id, NO_TIMES};
    struct row row;
    if (!rows_find_before(&merge->out, search.series_id, INT64_MAX, &row)) {
        return;
    }
    sqlite3_stmt *selection = rows_select(&merge->shard, own->id, INT64_MIN, row.period.end_s);
    while (rows_next(&merge->shard, selection, &row, NULL)) {
        repeats_add(&search, &row, ORIGIN_OTHER);
    }
    struct time_range times = repeats_end(&search);
    if (!time_range_is_empty(times)) {
        struct date_range days = market_days(symbol->merged->market, times);
        merge_refuse(merge, symbol->first_shard,
                     "the second repeats trades of %s %s that an earlier shard has: `candled "
                     "delete` those days from one of them, or give --add to count both",
                     symbol->own->name.data, date_format_range(days.first, days.last).text);
    }
}

static void merge_totals(struct merge *merge, const struct merged_symbol *symbol)
{
    int32_t shared = totals_copy(&merge->out, &merge->shard, symbol->own->name,
                                 (struct date_range){DATE_FIRST, DATE_LAST});
    if (shared != NO_TOTAL && !merge->add) {
        merge_refuse(merge, symbol->first_shard,
                     "both count the running total of %s on %s from 0: `candled delete` that day "
                     "from one of them, or give --add to count both",
                     symbol->own->name.data, date_format(shared).text);
    }
}

void merge_trades(struct merge *merge, const struct merged_symbol *symbol)
{
    merge_ids(merge, symbol);
    merge_totals(merge, symbol);
    /* Records that are longer than the finest interval are only in coarser ones. */
    bool has_evidence = merge->add;
    for (size_t i = 0; !has_evidence && !merge->out.failed && i < symbol->own->series_count; i++) {
        const struct series *own = symbol->own->series[i];
        const struct series *merged = stored_symbol_find(symbol->merged, own->interval);
        has_evidence = own->complete &&
                       rows_find_before(&merge->shard, own->id, INT64_MAX, &(struct row){0}) &&
                       rows_find_before(&merge->out, merged->id, INT64_MAX, &(struct row){0});
        compare_bars(merge, symbol, own);
    }
}
