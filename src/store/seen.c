#include "store/seen.h"

#include <sys/param.h>

#include "core/date.h"

#define STEPS_BEFORE_SEEK 8

sqlite3_stmt *seen_select(struct sql *sql, int64_t symbol_id, int32_t day, int64_t id)
{
    return sql_query(
        sql,
        "SELECT day, first_id, last_id FROM store_trade_ids WHERE day = ? AND symbol = ? "
        "AND last_id >= ? ORDER BY last_id",
        "iii", (int64_t)day, symbol_id, id);
}

bool seen_next(struct sql *sql, sqlite3_stmt *selection, struct id_range *out)
{
    if (!sql_row(sql, selection)) {
        return false;
    }
    *out =
        (struct id_range){0, sqlite3_column_int(selection, 0), sqlite3_column_int64(selection, 1),
                          sqlite3_column_int64(selection, 2)};
    return true;
}

/* Walks the stored ranges beside the wanted ones of one day, from `at`. Returns where to go on: at
 * the next day, or sooner if a new seek is cheaper than the walk. */
static size_t find_from(struct sql *sql, int64_t symbol_id, const struct ids *wanted, size_t at,
                        struct ids *out)
{
    const struct id_range *ranges = wanted->items;
    int32_t day = ranges[at].day;
    sqlite3_stmt *selection = seen_select(sql, symbol_id, day, ranges[at].first);
    int misses = 0;
    for (struct id_range stored; misses < STEPS_BEFORE_SEEK;) {
        bool has_more = seen_next(sql, selection, &stored);
        while (at < wanted->count && ranges[at].day == day &&
               (!has_more || ranges[at].last < stored.first)) {
            at++;
        }
        if (at == wanted->count || ranges[at].day != day) {
            break;
        }
        misses = stored.last < ranges[at].first ? misses + 1 : 0;
        if (misses == 0) {
            stored.symbol = ranges[at].symbol;
            ids_add(out, stored);
        }
    }
    sqlite3_reset(selection);
    return at;
}

void seen_find(struct sql *sql, struct text symbol, const struct ids *wanted, struct ids *out)
{
    int64_t symbol_id =
        wanted->count == 0
            ? 0
            : sql_integer(
                  sql, sql_query(sql, "SELECT id FROM store_symbols WHERE name = ?", "t", symbol),
                  0);
    for (size_t at = 0; symbol_id != 0 && at < wanted->count;) {
        at = find_from(sql, symbol_id, wanted, at, out);
    }
}

void seen_insert(struct sql *sql, int64_t symbol_id, struct id_range range)
{
    sql_run(sql,
            "INSERT OR FAIL INTO store_trade_ids (day, symbol, venue, first_id, last_id) VALUES "
            "(?, ?, 0, ?, ?)",
            "iiii", (int64_t)range.day, symbol_id, range.first, range.last);
}

void seen_forget_day(struct sql *sql, int64_t symbol_id, int32_t day)
{
    sql_run(sql, "DELETE FROM store_trade_ids WHERE day = ? AND symbol = ?", "ii", (int64_t)day,
            symbol_id);
}

int32_t seen_next_day(struct sql *sql, int64_t symbol_id, int32_t day, int32_t last_day)
{
    for (;; day++) {
        day = (int32_t)sql_integer(sql,
                                   sql_query(sql,
                                             "SELECT min(day) FROM store_trade_ids WHERE day >= ?",
                                             "i", (int64_t)day),
                                   INT32_MAX);
        if (day > last_day) {
            return INT32_MAX;
        }
        sqlite3_stmt *selection = seen_select(sql, symbol_id, day, 0);
        bool found = sql_row(sql, selection);
        sqlite3_reset(selection);
        if (found) {
            return day;
        }
    }
}

bool seen_join(struct sql *sql, int64_t symbol_id, struct id_range range)
{
    sqlite3_stmt *selection = seen_select(sql, symbol_id, range.day, range.first - 1);
    struct id_range stored;
    bool touches = false;
    bool has_more;
    while ((has_more = seen_next(sql, selection, &stored)) && stored.first <= range.last + 1) {
        range.first = MIN(range.first, stored.first);
        range.last = MAX(range.last, stored.last);
        touches = true;
    }
    sqlite3_reset(selection);
    if (touches) {
        sql_run(
            sql,
            "DELETE FROM store_trade_ids WHERE day = ? AND symbol = ? AND last_id BETWEEN ? AND ?",
            "iiii", (int64_t)range.day, symbol_id, range.first, range.last);
    }
    seen_insert(sql, symbol_id, range);
    return has_more || touches;
}

/* A day's ticks all have ids or none has, so any one of its bars tells. */
static bool lacks_ids(struct sql *sql, const struct listing *listing, int32_t day)
{
    int64_t next_s = market_usual_session(listing->market, day + 1).start_s;
    for (size_t i = listing->series_count; i-- > 0;) {
        struct row row;
        if (listing->series[i]->interval.unit <= UNIT_DAY &&
            rows_find_before(sql, listing->series[i]->id, next_s, &row) && row.period.date == day) {
            return id_of_rank(row.bar.first_rank) < 0;
        }
    }
    return false;
}

static bool check_days(struct sql *sql, struct listing *listing, struct text symbol,
                       const struct ids *ids, struct error *err)
{
    int32_t first = INT32_MAX;
    int32_t last = INT32_MIN;
    for (size_t i = 0; i < ids->count; i++) {
        int32_t day = ids->items[i].day;
        if (day == listing->day_with_ids || day == last) {
            continue;
        }
        if (lacks_ids(sql, listing, day)) {
            first = MIN(first, day);
            last = day;
        } else {
            listing->day_with_ids = day;
        }
    }
    return first > last ||
           error_set(
               err, ERROR_INPUT,
               "%.*s has ticks %s that were stored without ids, so --dedup cannot tell which of "
               "these are new: rebuild those days with --replace --dedup, or `candled delete` them",
               TEXT_ARGS(symbol), date_format_range(first, last).text);
}

bool seen_deposit(struct tables *tables, struct listing *listing, struct text symbol,
                  const struct ids *ids, int64_t ticks, struct error *err)
{
    struct sql *sql = &tables->sql;
    if (ids->count == 0 && !listing->dedup) {
        return true;
    }
    if (ids_total(ids) != ticks) {
        return error_set(err, ERROR_INPUT,
                         "%.*s is deduplicated by trade id, and these ticks have none: name their "
                         "column with --columns and give --dedup, store them apart with --prefix, "
                         "or rebuild whole days from them with --replace --force",
                         TEXT_ARGS(symbol));
    }
    if (!listing->dedup) {
        series_finish(
            &tables->writer); /* Another feed of this commit may have brought ticks without. */
        catalog_set_dedup(&tables->catalog, sql, listing);
    }
    if (!check_days(sql, listing, symbol, ids, err)) {
        return false;
    }
    bool among = true;
    for (size_t i = 0; i < ids->count; i++) {
        if (among || ids->items[i].day != ids->items[i - 1].day) {
            among = seen_join(sql, listing->id, ids->items[i]);
        } else {
            seen_insert(sql, listing->id, ids->items[i]);
        }
    }
    return true;
}
