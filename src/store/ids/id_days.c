#include "store/ids/id_days.h"

#include "store/bars/days.h"

struct id_day id_days_read(struct sql *sql, int64_t symbol_id, int32_t date)
{
    struct id_day day = {date};
    sqlite3_stmt *row =
        sql_query(sql, "SELECT partial, kind FROM store_id_days WHERE symbol = ? AND day = ?", "ii",
                  symbol_id, (int64_t)date);
    while (sql_row(sql, row)) {
        day = (struct id_day){date, true, sqlite3_column_int(row, 0) != 0,
                              id_kind_parse(sql_text(row, 1))};
    }
    return day;
}

struct id_day id_days_find(struct sql *sql, struct stored_symbol *listing, int32_t date)
{
    if (listing->id_day.date != date) {
        listing->id_day =
            listing->dedup ? id_days_read(sql, listing->id, date) : (struct id_day){date};
    }
    return listing->id_day;
}

int32_t id_days_next(struct sql *sql, int64_t symbol_id, int32_t date, int32_t last_date)
{
    return (int32_t)sql_integer(
        sql,
        sql_query(sql,
                  "SELECT min(day) FROM store_id_days WHERE symbol = ? AND day BETWEEN ? AND ?",
                  "iii", symbol_id, (int64_t)date, (int64_t)last_date),
        INT32_MAX);
}

void id_days_extend(struct sql *sql, struct stored_symbol *listing, struct id_day added)
{
    struct id_day stored = id_days_find(sql, listing, added.date);
    struct id_day both = {
        added.date,
        stored.keeps_ids || added.keeps_ids,
        stored.partial || added.partial || !added.keeps_ids ||
            (!stored.keeps_ids && days_has_bars(sql, listing, added.date)),
        stored.kind != ID_KIND_UNKNOWN ? stored.kind : added.kind,
    };
    if (both.keeps_ids &&
        (!stored.keeps_ids || both.partial != stored.partial || both.kind != stored.kind)) {
        sql_run(sql, "INSERT OR REPLACE INTO store_id_days VALUES (?, ?, ?, ?)", "iiti",
                listing->id, (int64_t)both.date, id_kind_name(both.kind), (int64_t)both.partial);
        listing->id_day = both;
    }
}

void id_days_forget(struct sql *sql, struct stored_symbol *listing, int32_t date)
{
    sql_run(sql, "DELETE FROM store_trade_ids WHERE day = ? AND symbol = ?", "ii", (int64_t)date,
            listing->id);
    sql_run(sql, "DELETE FROM store_id_days WHERE day = ? AND symbol = ?", "ii", (int64_t)date,
            listing->id);
    listing->id_day = NO_ID_DAY;
}
