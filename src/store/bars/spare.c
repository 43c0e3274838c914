#include "store/bars/spare.h"

#include "model/date.h"

#define PAGE_COST 64    /* In rows. */
#define ROWS_PER_COST 4 /* A row is dropped faster than it is read and rolled up. */

static int64_t first_series(struct sql *sql)
{
    return sql_scalar(sql, 0, "SELECT id FROM store_spare_series LIMIT 1", "");
}

static int64_t first_symbol(struct sql *sql)
{
    return sql_scalar(sql, 0, "SELECT id FROM store_spare_symbols LIMIT 1", "");
}

bool spare_rows_are_due(struct store *store)
{
    return store->watch == NULL &&
           (first_series(&store->sql) != 0 || first_symbol(&store->sql) != 0);
}

static void drop_bars(struct store *store, int64_t id)
{
    struct sql *sql = &store->sql;
    int64_t to_s = sql_scalar(
        sql, INT64_MAX,
        "SELECT start_s FROM store_history_bars WHERE series = ? ORDER BY start_s LIMIT 1 OFFSET ?",
        "ii", id, store->history_budget * ROWS_PER_COST);
    sql_run(sql, "DELETE FROM store_history_bars WHERE series = ? AND start_s < ?", "ii", id, to_s);
    store->history_budget -= PAGE_COST + sqlite3_changes(sql->db) / ROWS_PER_COST;
    if (to_s == INT64_MAX) {
        sql_run(sql, "DELETE FROM store_live_bars WHERE series = ?", "i", id);
        sql_run(sql, "DELETE FROM store_spare_series WHERE id = ?", "i", id);
    }
}

static void drop_ids(struct store *store, int64_t id)
{
    int32_t date = DATE_FIRST;
    if (id_days_next(&store->sql, id, &date, DATE_LAST)) {
        store->history_budget -=
            PAGE_COST + id_days_forget_part(&store->sql, &(struct stored_symbol){id}, date,
                                            (int)store->history_budget);
    } else {
        sql_run(&store->sql, "DELETE FROM store_spare_symbols WHERE id = ?", "i", id);
    }
}

void spare_rows_drop(struct store *store)
{
    while (store->history_budget > 0 && spare_rows_are_due(store)) {
        int64_t series_id = first_series(&store->sql);
        if (series_id != 0) {
            drop_bars(store, series_id);
        } else {
            drop_ids(store, first_symbol(&store->sql));
        }
    }
}
