#include "store/bars/expiry.h"

#include <sys/param.h>

#include "store/activity/upkeep.h"
#include "store/bars/build.h"

/* The rows of one step of a sweep. It delays live feeds by about one of their own commits. */
#define STEP_COST 8192
#define PAGE_COST 64
#define LOOKUP_COST 4

#define PASSES_PER_AGE 24
#define PERIOD_MAX_S 3600
#define RETRY_S 5

void expiry_load(struct store *store)
{
    struct retention *retention = &store->retention;
    sqlite3_stmt *row = sql_query(&store->sql, "SELECT interval, keep_s FROM store_retention", "");
    retention->count = 0;
    while (sql_row(&store->sql, row)) {
        struct retention_rule rule = {.keep_s = sql_int(row, 1)};
        if (retention->count < INTERVALS_MAX &&
            interval_parse_any(sql_text(row, 0), &rule.interval, &(struct error){0})) {
            retention->items[retention->count++] = rule;
        }
    }
}

int64_t expiry_floor_s(const struct store *store, const struct series *series)
{
    int64_t horizon_s = retention_horizon_s(&store->retention, series->interval, store->now_s);
    return MAX(horizon_s, series->expired_s);
}

void expiry_note(struct store *store, struct series *series, int64_t end_s)
{
    if (end_s > series->expired_s) {
        series->expired_s = end_s;
        series->complete = false;
        sql_run(&store->sql, "UPDATE store_series SET expired_s = ?, complete = 0 WHERE id = ?",
                "ii", end_s, series->id);
    }
}

void expiry_report(struct store *store, struct series *series, const struct collision *collision,
                   struct notices *notices)
{
    if (collision->dropped_s != INT64_MIN) {
        struct interval_name name = interval_name(series->interval);
        expiry_note(store, series, collision->dropped_s);
        notices_add(notices, NOTICE_EXPIRED, name.text,
                    "ticks that are older than the retention of %s bars make none", name.text);
    }
}

/* When the retention drops a bar of the series that ends at `end_s`; INT64_MAX if it never does. */
static int64_t expires_at_s(const struct store *store, const struct series *series, int64_t end_s)
{
    int64_t horizon_s = retention_horizon_s(&store->retention, series->interval, store->now_s);
    return horizon_s == INT64_MIN ? INT64_MAX : end_s + store->now_s - horizon_s;
}

/* The time that the series' bars of that day cover. */
static struct period bars_of_day(const struct stored_symbol *symbol, const struct series *series,
                                 int32_t date)
{
    struct period session;
    if (!market_session(symbol->market, date, &session)) {
        session = market_usual_session(symbol->market, date);
    }
    return interval_is_intraday(series->interval)
               ? session
               : market_bar(symbol->market, series->interval, &session, 0);
}

/* From when on no bar of that day is made. */
static int64_t day_expires_at_s(const struct store *store, const struct stored_symbol *symbol,
                                int32_t date)
{
    int64_t at_s = INT64_MIN;
    for (size_t i = 0; at_s != INT64_MAX && i < symbol->series_count; i++) {
        const struct series *series = symbol->series[i];
        if (expiry_floor_s(store, series) == INT64_MIN) {
            return INT64_MAX;
        }
        int64_t end_s = bars_of_day(symbol, series, date).end_s;
        at_s = end_s <= series->expired_s ? at_s : MAX(at_s, expires_at_s(store, series, end_s));
    }
    return at_s;
}

/* Bars past their retention still take ticks until they are swept, and so do those that --replace
 * has brought back. */
bool expiry_took_day(struct store *store, const struct stored_symbol *symbol, int32_t date)
{
    if (day_expires_at_s(store, symbol, date) > store->now_s) {
        return false;
    }
    series_finish(&store->writer);
    for (size_t i = 0; i < symbol->series_count; i++) {
        struct period period = bars_of_day(symbol, symbol->series[i], date);
        if (rows_count_ticks(&store->sql, symbol->series[i]->id, period.start_s, period.end_s) >
            0) {
            return false;
        }
    }
    return true;
}

void expiry_reset(struct store *store)
{
    for (size_t id = 0; id < store->catalog.names.count; id++) {
        store->catalog.symbols[id].sweep_due_s = 0;
    }
}

/* Returns when its next bar expires. */
static int64_t sweep_series(struct store *store, struct series *series, int *budget)
{
    if (expires_at_s(store, series, 0) == INT64_MAX) {
        return INT64_MAX;
    }
    sqlite3_stmt *selection = rows_select(&store->sql, series->id, INT64_MIN, INT64_MAX);
    struct period last = {0};
    int64_t due_s = INT64_MAX;
    int count = 0;
    for (struct row row; rows_next(&store->sql, selection, &row, NULL); count++) {
        int64_t at_s = expires_at_s(store, series, row.period.end_s);
        if (at_s > store->now_s || count >= *budget) {
            due_s = at_s;
            break;
        }
        last = row.period;
    }
    sqlite3_reset(selection);
    if (count > 0) {
        series_delete(&store->writer, series, INT64_MIN, last.start_s + 1);
        expiry_note(store, series, last.end_s);
    }
    *budget -= count > 0 ? count + PAGE_COST : LOOKUP_COST;
    return due_s;
}

/* Returns when the ids of its next day expire. The whole day is noted as expired, so that it does
 * not come back in part if the retention is raised. */
static int64_t sweep_ids(struct store *store, struct stored_symbol *symbol, int *budget)
{
    for (int32_t date = DATE_FIRST;
         symbol->dedup && *budget > 0 && id_days_next(&store->sql, symbol->id, &date, DATE_LAST);
         date++) {
        int64_t due_s = day_expires_at_s(store, symbol, date);
        if (due_s > store->now_s) {
            return due_s;
        }
        if (expiry_took_day(store, symbol, date)) {
            for (size_t i = 0; i < symbol->series_count; i++) {
                expiry_note(store, symbol->series[i],
                            bars_of_day(symbol, symbol->series[i], date).end_s);
            }
            *budget -= PAGE_COST + id_days_forget_part(&store->sql, symbol, date, *budget);
        }
    }
    return INT64_MAX;
}

/* False if the budget ran out first. */
static bool sweep_symbol(struct store *store, struct stored_symbol *symbol, int *budget)
{
    catalog_note_change(&store->catalog, symbol);
    int64_t due_s = activity_sweep(store, symbol, budget);
    for (size_t i = 0; i<symbol->series_count && * budget> 0; i++) {
        int64_t series_due_s = sweep_series(store, symbol->series[i], budget);
        due_s = MIN(due_s, series_due_s);
    }
    int64_t ids_due_s = sweep_ids(store, symbol, budget);
    symbol->sweep_due_s = *budget > 0 ? MIN(due_s, ids_due_s) : 0;
    return *budget > 0;
}

/* Does one step of a pass over the symbols, and returns whether the pass is complete. It reads only
 * those that have changed or are due, and spares the bars from which a history is being built. */
static bool sweep(struct store *store)
{
    for (int budget = STEP_COST; store->next_to_sweep < store->catalog.names.count;
         store->next_to_sweep++) {
        struct stored_symbol *symbol = &store->catalog.symbols[store->next_to_sweep];
        if (symbol->sweep_due_s <= store->now_s && history_is_built(symbol) &&
            !sweep_symbol(store, symbol, &budget)) {
            return false;
        }
    }
    store->next_to_sweep = 0;
    return true;
}

static int64_t time_between_passes_s(const struct retention *retention)
{
    int64_t period_s = PERIOD_MAX_S;
    for (size_t i = 0; i < retention->count; i++) {
        period_s = MIN(period_s, retention->items[i].keep_s / PASSES_PER_AGE);
    }
    return MAX(period_s, 1);
}

int64_t store_sweep(struct store *store)
{
    struct error err; /* Whatever fails here fails the feeds' commits too, and they report it. */
    if (store->retention.count == 0) {
        return PERIOD_MAX_S;
    }
    if (!store_begin_writing(store, &err)) {
        return RETRY_S;
    }
    int64_t wait_s = sweep(store) ? time_between_passes_s(&store->retention) : 0;
    return store_end_writing(store, true, &err) ? wait_s : RETRY_S;
}
