#include "store/bars/expiry.h"

#include <sys/param.h>

/* The rows of one step of a sweep. It delays live feeds by about one of their own commits. */
#define SHARE_COST 8192
#define PAGE_COST 64

#define PASSES_PER_AGE 24
#define PERIOD_MAX_S 3600

void expiry_load(struct transaction *transaction)
{
    struct retention *retention = &transaction->retention;
    sqlite3_stmt *row =
        sql_query(&transaction->sql, "SELECT interval, keep_s FROM store_retention", "");
    retention->count = 0;
    while (sql_row(&transaction->sql, row)) {
        struct retention_rule retained = {.keep_s = sqlite3_column_int64(row, 1)};
        if (retention->count < INTERVALS_MAX &&
            interval_parse(sql_text(row, 0), &retained.interval, &(struct error){0})) {
            retention->items[retention->count++] = retained;
        }
    }
}

void expiry_save(struct transaction *transaction, const struct retention *retention)
{
    sql_run(&transaction->sql, "DELETE FROM store_retention WHERE true", "");
    for (size_t i = 0; i < retention->count; i++) {
        struct interval_name name = interval_name(retention->items[i].interval);
        sql_run(&transaction->sql, "INSERT INTO store_retention VALUES (?, ?)", "si", name.text,
                retention->items[i].keep_s);
    }
    transaction->retention = *retention;
}

int64_t expiry_floor_s(const struct transaction *transaction, const struct series *series)
{
    int64_t horizon_s =
        retention_horizon_s(&transaction->retention, series->interval, transaction->now_s);
    return MAX(horizon_s, series->expired_s);
}

void expiry_note(struct transaction *transaction, struct series *series, int64_t end_s)
{
    if (end_s > series->expired_s) {
        series->expired_s = end_s;
        series->complete = false;
        sql_run(&transaction->sql,
                "UPDATE store_series SET expired_s = ?, complete = 0 WHERE id = ?", "ii", end_s,
                series->id);
    }
}

void expiry_report(struct transaction *transaction, struct series *series,
                   const struct collision *collision, struct notices *notices)
{
    if (collision->dropped_s != INT64_MIN) {
        struct interval_name name = interval_name(series->interval);
        expiry_note(transaction, series, collision->dropped_s);
        notices_add(notices, NOTICE_EXPIRED, name.text,
                    "ticks that are older than the retention of %s bars make none", name.text);
    }
}

/* Returns the cost. */
static int sweep_series(struct transaction *transaction, struct series *series, int budget)
{
    int64_t horizon_s =
        retention_horizon_s(&transaction->retention, series->interval, transaction->now_s);
    if (horizon_s == INT64_MIN) {
        return 0;
    }
    sqlite3_stmt *selection = rows_select(&transaction->sql, series->id, INT64_MIN, horizon_s);
    struct period last = {0};
    int count = 0;
    for (struct row row; count < budget && rows_next(&transaction->sql, selection, &row, NULL) &&
                         row.period.end_s <= horizon_s;
         count++) {
        last = row.period;
    }
    sqlite3_reset(selection);
    if (count == 0) {
        return 1;
    }
    series_delete(&transaction->writer, series, INT64_MIN, last.start_s + 1);
    expiry_note(transaction, series, last.end_s);
    return count + PAGE_COST;
}

bool expiry_sweep(struct transaction *transaction, size_t *next)
{
    for (int budget = SHARE_COST; *next < transaction->catalog.names.count; ++*next) {
        const struct stored_symbol *listing = &transaction->catalog.listings[*next];
        for (size_t i = 0; i < listing->series_count && budget > 0; i++) {
            budget -= sweep_series(transaction, listing->series[i], budget);
        }
        if (budget <= 0) {
            return false;
        }
    }
    *next = 0;
    return true;
}

int64_t expiry_period_s(const struct retention *retention)
{
    int64_t period_s = PERIOD_MAX_S;
    for (size_t i = 0; i < retention->count; i++) {
        period_s = MIN(period_s, retention->items[i].keep_s / PASSES_PER_AGE);
    }
    return MAX(period_s, 1);
}
