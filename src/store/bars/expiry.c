#include "store/bars/expiry.h"

#include <sys/param.h>

/* The rows of one step of a sweep. It delays live feeds by about one of their own commits. */
#define STEP_COST 8192
#define PAGE_COST 64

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
            interval_parse(sql_text(row, 0), &rule.interval, &(struct error){0})) {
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

/* Returns the work done, in rows. */
static int sweep_series(struct store *store, struct series *series, int budget)
{
    int64_t horizon_s = retention_horizon_s(&store->retention, series->interval, store->now_s);
    if (horizon_s == INT64_MIN) {
        return 0;
    }
    sqlite3_stmt *selection = rows_select(&store->sql, series->id, INT64_MIN, horizon_s);
    struct period last = {0};
    int count = 0;
    for (struct row row; count < budget && rows_next(&store->sql, selection, &row, NULL) &&
                         row.period.end_s <= horizon_s;
         count++) {
        last = row.period;
    }
    sqlite3_reset(selection);
    if (count == 0) {
        return 1;
    }
    series_delete(&store->writer, series, INT64_MIN, last.start_s + 1);
    expiry_note(store, series, last.end_s);
    return count + PAGE_COST;
}

/* Does one step of a pass over all symbols. True if the pass is complete. */
static bool sweep(struct store *store)
{
    for (int budget = STEP_COST; store->next_to_sweep < store->catalog.names.count;
         store->next_to_sweep++) {
        const struct stored_symbol *symbol = &store->catalog.symbols[store->next_to_sweep];
        for (size_t i = 0; i < symbol->series_count && budget > 0; i++) {
            budget -= sweep_series(store, symbol->series[i], budget);
        }
        if (budget <= 0) {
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
