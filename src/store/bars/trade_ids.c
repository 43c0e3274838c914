#include "store/bars/trade_ids.h"

#include <sys/param.h>

#include "store/bars/days.h"
#include "store/db/internal.h"
#include "store/known.h"

#define STEPS_BEFORE_SEEK 8
#define SELECT_DAY                                                                                 \
    "SELECT day, venue, first_id, last_id FROM store_trade_ids WHERE day = ? AND symbol = ? "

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

struct id_day id_days_find(struct sql *sql, struct stored_symbol *symbol, int32_t date)
{
    if (symbol->id_day.date != date) {
        symbol->id_day =
            symbol->dedup ? id_days_read(sql, symbol->id, date) : (struct id_day){date};
    }
    return symbol->id_day;
}

bool id_days_next(struct sql *sql, int64_t symbol_id, int32_t *date, int32_t last_date)
{
    *date = (int32_t)sql_scalar(
        sql, INT32_MAX,
        "SELECT min(day) FROM store_id_days WHERE symbol = ? AND day BETWEEN ? AND ?", "iii",
        symbol_id, (int64_t)*date, (int64_t)last_date);
    return *date != INT32_MAX;
}

void id_days_extend(struct sql *sql, struct stored_symbol *symbol, struct id_day added)
{
    struct id_day stored = id_days_find(sql, symbol, added.date);
    struct id_day both = {
        added.date,
        stored.keeps_ids || added.keeps_ids,
        stored.partial || added.partial || !added.keeps_ids ||
            (!stored.keeps_ids && days_has_bars(sql, symbol, added.date)),
        stored.kind != ID_KIND_UNKNOWN ? stored.kind : added.kind,
    };
    if (both.keeps_ids &&
        (!stored.keeps_ids || both.partial != stored.partial || both.kind != stored.kind)) {
        sql_run(sql, "INSERT OR REPLACE INTO store_id_days VALUES (?, ?, ?, ?)", "iiti", symbol->id,
                (int64_t)both.date, id_kind_name(both.kind), (int64_t)both.partial);
        symbol->id_day = both;
    }
}

void id_days_forget(struct sql *sql, struct stored_symbol *symbol, int32_t date)
{
    sql_run(sql, "DELETE FROM store_trade_ids WHERE day = ? AND symbol = ?", "ii", (int64_t)date,
            symbol->id);
    sql_run(sql, "DELETE FROM store_id_days WHERE day = ? AND symbol = ?", "ii", (int64_t)date,
            symbol->id);
    symbol->id_day = NO_ID_DAY;
}

int id_days_forget_part(struct sql *sql, struct stored_symbol *symbol, int32_t date, int limit)
{
    sql_run(sql,
            "DELETE FROM store_trade_ids WHERE (day, symbol, venue, last_id) IN (SELECT day, "
            "symbol, venue, last_id FROM store_trade_ids WHERE day = ? AND symbol = ? LIMIT ?)",
            "iii", (int64_t)date, symbol->id, (int64_t)limit);
    int count = sqlite3_changes(sql->db);
    if (count < limit) {
        id_days_forget(sql, symbol, date);
    }
    return count;
}

static sqlite3_stmt *select_from(struct sql *sql, int64_t symbol_id, struct id_scope scope,
                                 int64_t id)
{
    return sql_query(sql, SELECT_DAY "AND venue = ? AND last_id >= ? ORDER BY last_id", "iiii",
                     (int64_t)scope.day, symbol_id, scope.venue, id);
}

sqlite3_stmt *trade_ids_select_day(struct sql *sql, int64_t symbol_id, int32_t day)
{
    return sql_query(sql, SELECT_DAY "ORDER BY venue, last_id", "ii", (int64_t)day, symbol_id);
}

bool trade_ids_next(struct sql *sql, sqlite3_stmt *selection, struct id_range *out)
{
    if (!sql_row(sql, selection)) {
        return false;
    }
    *out =
        (struct id_range){{.day = sqlite3_column_int(selection, 0), .venue = sql_int(selection, 1)},
                          sql_int(selection, 2),
                          sql_int(selection, 3)};
    return true;
}

bool trade_ids_seek(struct sql *sql, int64_t symbol_id, struct id_scope scope, int64_t id,
                    struct id_range *out)
{
    sqlite3_stmt *selection = select_from(sql, symbol_id, scope, id);
    bool found = trade_ids_next(sql, selection, out);
    sqlite3_reset(selection);
    return found;
}

/* Walks one venue's stored ranges beside the wanted ones, from `at`. Returns where to go on: at
 * their end, or sooner if a new seek is cheaper than the walk. */
static size_t walk_from(struct sql *sql, int64_t symbol_id, int64_t venue, const struct ids *wanted,
                        size_t at, struct ids *found)
{
    const struct id_range *ranges = wanted->items;
    struct id_scope scope = {.day = ranges->scope.day, .venue = venue};
    sqlite3_stmt *selection = select_from(sql, symbol_id, scope, ranges[at].first);
    int misses = 0;
    for (struct id_range stored; misses < STEPS_BEFORE_SEEK;) {
        bool has_more = trade_ids_next(sql, selection, &stored);
        while (at < wanted->count && (!has_more || ranges[at].last < stored.first)) {
            at++;
        }
        if (at == wanted->count) {
            break;
        }
        misses = stored.last < ranges[at].first ? misses + 1 : 0;
        if (misses == 0) {
            stored.scope = ranges->scope;
            ids_add(found, stored);
        }
    }
    sqlite3_reset(selection);
    return at;
}

/* The day's lowest venue after that one, or -1. */
static int64_t next_venue(struct sql *sql, int64_t symbol_id, int32_t day, int64_t venue)
{
    return sql_scalar(
        sql, -1,
        "SELECT min(venue) FROM store_trade_ids WHERE day = ? AND symbol = ? AND venue > ?", "iii",
        (int64_t)day, symbol_id, venue);
}

/* `wanted` has one scope. An unknown venue, on either side, matches any. */
static void find_in_scope(struct sql *sql, int64_t symbol_id, const struct ids *wanted,
                          struct ids *found)
{
    struct id_scope scope = wanted->items->scope;
    for (int64_t venue = 0; venue >= 0;) {
        for (size_t at = 0; at < wanted->count;) {
            at = walk_from(sql, symbol_id, venue, wanted, at, found);
        }
        venue = scope.venue == 0 ? next_venue(sql, symbol_id, scope.day, venue)
                : venue == 0     ? scope.venue
                                 : -1;
    }
}

static void find_in_day(struct sql *sql, int64_t symbol_id, const struct ids *wanted,
                        struct ids *found, struct ids *venues)
{
    struct id_scope scope = wanted->items->scope;
    struct id_day day = id_days_read(sql, symbol_id, scope.day);
    for (size_t at = 0, end; day.keeps_ids && at < wanted->count; at = end) {
        const struct id_scope *own = &wanted->items[at].scope;
        for (end = at;
             end < wanted->count && id_scope_compare(own, &wanted->items[end].scope) == 0;) {
            end++;
        }
        if (id_kinds_agree(day.kind, own->kind)) {
            find_in_scope(sql, symbol_id, &(struct ids){wanted->items + at, end - at}, found);
        }
    }
    int64_t venue = 0;
    while (venues != NULL && day.keeps_ids && scope.venue != 0 &&
           (venue = next_venue(sql, symbol_id, scope.day, venue)) > 0) {
        ids_add(venues, (struct id_range){{scope.symbol, scope.day, .venue = venue}});
    }
}

void trade_ids_find(struct sql *sql, struct text symbol, const struct ids *wanted,
                    struct ids *found, struct ids *venues)
{
    int64_t symbol_id = wanted->count == 0 ? 0 : catalog_read_id(sql, symbol);
    for (size_t at = 0; symbol_id != 0 && at < wanted->count;) {
        struct ids day =
            ids_of_day(wanted, wanted->items[at].scope.symbol, wanted->items[at].scope.day);
        find_in_day(sql, symbol_id, &day, found, venues);
        at += day.count;
    }
}

bool store_find_ids(struct store *store, const struct batch *batch, struct ids *found,
                    struct ids *venues, struct error *err)
{
    struct sql *sql = store_begin_reading(store);
    sql_begin(sql);
    for (uint32_t id = 0; id < batch->partials.symbols.count; id++) {
        struct text name = batch_symbol_name(batch, id);
        struct ids own = ids_of_symbol(&batch->ids, ids_key(name));
        if (store_dedups(store,
                         name)) { /* Saves a query for each symbol, in a step that is serial. */
            trade_ids_find(sql, name, &own, found, venues);
        }
    }
    ids_settle(found);
    ids_settle(venues);
    return store_end_reading(store, err);
}

bool store_day_keeps_ids(struct store *store, struct text symbol, int32_t date)
{
    struct sql *sql = store_begin_reading(store);
    bool keeps_ids = id_days_read(sql, catalog_read_id(sql, symbol), date).keeps_ids;
    return !store_end_reading(store, &(struct error){0}) || keeps_ids;
}

static void insert(struct sql *sql, int64_t symbol_id, struct id_range range)
{
    sql_run(sql,
            "INSERT OR FAIL INTO store_trade_ids (day, symbol, venue, first_id, last_id) VALUES "
            "(?, ?, ?, ?, ?)",
            "iiiii", (int64_t)range.scope.day, symbol_id, range.scope.venue, range.first,
            range.last);
}

bool trade_ids_join(struct sql *sql, int64_t symbol_id, struct id_range range)
{
    sqlite3_stmt *selection = select_from(sql, symbol_id, range.scope, range.first - 1);
    struct id_range stored;
    bool touches = false;
    bool has_more;
    while ((has_more = trade_ids_next(sql, selection, &stored)) && stored.first <= range.last + 1) {
        range.first = MIN(range.first, stored.first);
        range.last = MAX(range.last, stored.last);
        touches = true;
    }
    sqlite3_reset(selection);
    if (touches) {
        sql_run(sql,
                "DELETE FROM store_trade_ids WHERE day = ? AND symbol = ? AND venue = ? AND "
                "last_id BETWEEN ? AND ?",
                "iiiii", (int64_t)range.scope.day, symbol_id, range.scope.venue, range.first,
                range.last);
    }
    insert(sql, symbol_id, range);
    return has_more || touches;
}

void trade_ids_add(struct sql *sql, int64_t symbol_id, const struct ids *ids)
{
    bool may_touch = true; /* False once past all stored ranges of a scope. */
    for (size_t i = 0; i < ids->count; i++) {
        if (may_touch || id_scope_compare(&ids->items[i].scope, &ids->items[i - 1].scope) != 0) {
            may_touch = trade_ids_join(sql, symbol_id, ids->items[i]);
        } else {
            insert(sql, symbol_id, ids->items[i]);
        }
    }
}
