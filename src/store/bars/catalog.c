#include "store/bars/catalog.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

static void drop_series(struct stored_symbol *symbol)
{
    for (size_t i = 0; i < symbol->series_count; i++) {
        free(symbol->series[i]->live);
        free(symbol->series[i]);
    }
    symbol->series_count = 0;
    symbol->step_s = STEP_UNKNOWN;
}

static void drop_symbols(struct catalog *catalog, size_t first)
{
    for (size_t id = first; id < catalog->names.count; id++) {
        drop_series(&catalog->symbols[id]);
        free((char *)catalog->symbols[id].name.data);
    }
    symbols_truncate(&catalog->names, first);
}

void catalog_release(struct catalog *catalog)
{
    drop_symbols(catalog, 0);
    stored_markets_release(&catalog->markets);
    symbols_release(&catalog->names);
    free(catalog->symbols);
    free(catalog->changed);
    pthread_mutex_destroy(&catalog->mutex);
}

void catalog_align_rules(struct catalog *catalog, const struct rules *rules)
{
    pthread_mutex_lock(&catalog->mutex);
    for (size_t i = 0; i < rules->count; i++) {
        struct market *market = rules->items[i].market;
        if (market != NULL) {
            market->zone = stored_markets_align_zone(&catalog->markets, market->zone);
        }
    }
    pthread_mutex_unlock(&catalog->mutex);
}

static struct stored_symbol *add_symbol(struct catalog *catalog, struct text symbol, int64_t id,
                                        const struct market *market)
{
    uint32_t at = symbols_intern(&catalog->names, symbol);
    RESERVE(catalog->symbols, catalog->capacity, catalog->names.count);
    catalog->symbols[at] =
        (struct stored_symbol){id,
                               {memory_string(symbol.data, symbol.length), symbol.length},
                               market,
                               .step_s = STEP_UNKNOWN,
                               .id_day = NO_ID_DAY};
    return &catalog->symbols[at];
}

static struct series *add_series(struct catalog *catalog, struct stored_symbol *symbol,
                                 struct series series)
{
    symbol->step_s = step_join(symbol->step_s, step_for_intervals(&series.interval, 1));
    catalog->step_s = step_join(catalog->step_s, symbol->step_s);
    size_t at = symbol->series_count++;
    for (; at > 0 &&
           interval_seconds(symbol->series[at - 1]->interval) > interval_seconds(series.interval);
         at--) {
        symbol->series[at] = symbol->series[at - 1];
    }
    symbol->series[at] = memory_new(1, sizeof series);
    *symbol->series[at] = series;
    return symbol->series[at];
}

#define SELECT_SERIES                                                                              \
    "SELECT y.name, y.id, y.market, s.id, s.interval, s.complete, s.expired_s, y.dedup, "          \
    "s.finer, s.unbuilt_from_s, s.unbuilt_to_s "                                                   \
    "FROM store_symbols AS y JOIN store_series AS s ON s.symbol = y.name"

static void read_series(struct catalog *catalog, struct sql *sql, const char *name)
{
    sqlite3_stmt *row = name == NULL ? sql_query(sql, SELECT_SERIES, "")
                                     : sql_query(sql, SELECT_SERIES " WHERE y.name = ?", "s", name);
    while (sql_row(sql, row)) {
        struct stored_symbol *symbol = catalog_find(catalog, sql_text(row, 0));
        symbol =
            symbol != NULL ? symbol : add_symbol(catalog, sql_text(row, 0), sql_int(row, 1), NULL);
        if (symbol->series_count == 0) {
            symbol->market = stored_markets_load(&catalog->markets, sql, sql_int(row, 2));
            symbol->dedup = sqlite3_column_int(row, 7) != 0;
            catalog->dedups_any = catalog->dedups_any || symbol->dedup;
        }
        struct series series = {
            sql_int(row, 3), .complete = sqlite3_column_int(row, 5) != 0,
            .expired_s = sqlite3_column_type(row, 6) == SQLITE_NULL ? INT64_MIN : sql_int(row, 6),
            .unbuilt = {sql_int(row, 8), sql_int(row, 9), sql_int(row, 10)}};
        struct error err;
        if (!interval_parse(sql_text(row, 4), &series.interval, &err)) {
            sql_fail(sql, &err);
        } else if (symbol->series_count < INTERVALS_MAX) {
            add_series(catalog, symbol, series);
        }
    }
}

void catalog_load(struct catalog *catalog, struct sql *sql, const char *name)
{
    pthread_mutex_lock(&catalog->mutex);
    drop_symbols(catalog, 0);
    stored_markets_forget_ids(&catalog->markets, 0);
    read_series(catalog, sql, name);
    catalog->loads++;
    pthread_mutex_unlock(&catalog->mutex);
    catalog->changed_count = 0;
    catalog_commit(catalog);
}

void catalog_note_change(struct catalog *catalog, struct stored_symbol *symbol)
{
    uint32_t id = (uint32_t)(symbol - catalog->symbols);
    symbol->sweep_due_s = 0;
    if (!symbol->is_changed && id < catalog->committed_count) {
        symbol->is_changed = true;
        RESERVE(catalog->changed, catalog->changed_capacity, catalog->changed_count + 1);
        catalog->changed[catalog->changed_count++] = id;
    }
}

void catalog_commit(struct catalog *catalog)
{
    while (catalog->changed_count > 0) {
        catalog->symbols[catalog->changed[--catalog->changed_count]].is_changed = false;
    }
    catalog->committed_count = catalog->names.count;
}

void catalog_roll_back(struct catalog *catalog, struct sql *sql)
{
    pthread_mutex_lock(&catalog->mutex);
    drop_symbols(catalog, catalog->committed_count);
    stored_markets_forget_ids(&catalog->markets,
                              sql_scalar(sql, 0, "SELECT max(id) FROM store_markets", ""));
    for (size_t i = 0; i < catalog->changed_count; i++) {
        struct stored_symbol *symbol = &catalog->symbols[catalog->changed[i]];
        drop_series(symbol);
        symbol->id_day = NO_ID_DAY;
        symbol->sweep_due_s = 0;
        read_series(catalog, sql, symbol->name.data);
    }
    pthread_mutex_unlock(&catalog->mutex);
    catalog_commit(catalog);
}

struct stored_symbol *catalog_find(const struct catalog *catalog, struct text symbol)
{
    uint32_t at = catalog == NULL ? SYMBOL_NONE : symbols_find(&catalog->names, symbol);
    return at == SYMBOL_NONE ? NULL : &catalog->symbols[at];
}

struct stored_symbol *catalog_require(const struct catalog *catalog, struct sql *sql,
                                      const char *name, struct error *err)
{
    struct stored_symbol *symbol = catalog_find(catalog, text_of(name));
    if (symbol != NULL) {
        return symbol;
    }
    sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT group_concat(name, ', ') FROM (SELECT name FROM store_symbols ORDER BY "
                  "instr(lower(name), lower(?)) = 0, name LIMIT 5)",
                  "s", name);
    error_set(err, ERROR_INPUT, "there are no bars of '%s'", name);
    while (sql_row(sql, row)) {
        if (sql_text(row, 0).length > 0) {
            error_advise(err, "some stored symbols are %s", sql_string(row, 0));
        }
    }
    return NULL;
}

int64_t catalog_read_id(struct sql *sql, struct text symbol)
{
    return sql_scalar(sql, 0, "SELECT id FROM store_symbols WHERE name = ?", "t", symbol);
}

bool catalog_check_limit(int64_t count, int64_t limit, struct text symbol, struct error *err)
{
    return count < limit ||
           error_set(err, ERROR_INPUT, "the symbol %.*s would pass --max-symbols %" PRId64,
                     TEXT_ARGS(symbol), limit);
}

const struct market *catalog_market_of(struct catalog *catalog, struct text name)
{
    pthread_mutex_lock(&catalog->mutex);
    const struct stored_symbol *symbol = catalog_find(catalog, name);
    const struct market *market = symbol == NULL ? NULL : symbol->market;
    pthread_mutex_unlock(&catalog->mutex);
    return market;
}

int32_t catalog_batch_step(struct catalog *catalog, const struct rules *rules,
                           const struct batch *batch)
{
    int32_t step_s = STEP_SESSION;
    pthread_mutex_lock(&catalog->mutex);
    for (uint32_t id = 0; id < batch->partials.symbols.count; id++) {
        struct text name = batch_symbol_name(batch, id);
        const struct stored_symbol *symbol = catalog_find(catalog, name);
        step_s = step_join(step_s, rule_step(rules_match(rules, name),
                                             symbol == NULL ? STEP_UNKNOWN : symbol->step_s));
    }
    pthread_mutex_unlock(&catalog->mutex);
    return step_s;
}

bool catalog_dedups(struct catalog *catalog, struct text name)
{
    pthread_mutex_lock(&catalog->mutex);
    const struct stored_symbol *symbol = catalog_find(catalog, name);
    bool dedups = symbol != NULL && symbol->dedup;
    pthread_mutex_unlock(&catalog->mutex);
    return dedups;
}

void catalog_set_dedup(struct catalog *catalog, struct sql *sql, struct stored_symbol *symbol)
{
    if (symbol->dedup) {
        return;
    }
    sql_run(sql, "UPDATE store_symbols SET dedup = 1 WHERE id = ?", "i", symbol->id);
    pthread_mutex_lock(&catalog->mutex);
    symbol->dedup = true;
    catalog->dedups_any = true;
    pthread_mutex_unlock(&catalog->mutex);
}

static int64_t new_symbol_id(struct sql *sql)
{
    return 1 + sql_scalar(sql, 0,
                          "SELECT max(coalesce((SELECT max(id) FROM store_symbols), 0), "
                          "coalesce((SELECT max(id) FROM store_spare_symbols), 0))",
                          "");
}

struct stored_symbol *catalog_add_symbol(struct catalog *catalog, struct sql *sql, struct text name,
                                         const struct market *market)
{
    struct stored_market kept = stored_markets_save(&catalog->markets, sql, market);
    sql_run(sql, "INSERT INTO store_symbols (id, name, market) VALUES (?, ?, ?)", "iti",
            new_symbol_id(sql), name, kept.id);
    pthread_mutex_lock(&catalog->mutex);
    struct stored_symbol *symbol =
        add_symbol(catalog, name, sqlite3_last_insert_rowid(sql->db), kept.market);
    pthread_mutex_unlock(&catalog->mutex);
    return symbol;
}

void catalog_set_market(struct catalog *catalog, struct sql *sql, struct stored_symbol *symbol,
                        const struct market *market)
{
    struct stored_market kept = stored_markets_save(&catalog->markets, sql, market);
    sql_run(sql, "UPDATE store_symbols SET market = ? WHERE id = ?", "ii", kept.id, symbol->id);
    pthread_mutex_lock(&catalog->mutex);
    symbol->market = kept.market;
    pthread_mutex_unlock(&catalog->mutex);
}

/* Series of a day or more take negative ids, so that their few bars share pages instead of lying
 * among the minutes, and so that a new symbol's minutes go to the table's end, which is faster. */
#define SERIES_IDS (INT64_C(1) << 30)

static struct series new_series(struct sql *sql, struct interval interval, bool complete)
{
    int64_t last_id = sql_scalar(
        sql, 0,
        "SELECT max(coalesce((SELECT max(id) FROM store_series WHERE id BETWEEN ?1 AND ?1 + ?2), "
        "?1), "
        "coalesce((SELECT max(id) FROM store_spare_series WHERE id BETWEEN ?1 AND ?1 + ?2), ?1))",
        "ii", interval_is_intraday(interval) ? 0 : -SERIES_IDS, SERIES_IDS - 1);
    return (struct series){last_id + 1, interval,       complete,
                           INT64_MIN,   .loaded = true, .history_last_s = INT64_MIN};
}

static void insert_series(struct sql *sql, struct text symbol, const struct series *series)
{
    struct interval_name name = interval_name(series->interval);
    sql_run(sql,
            "INSERT INTO store_series (id, symbol, interval, intraday, complete, expired_s) "
            "VALUES (?, ?, ?, ?, ?, nullif(?, ?))",
            "itsiiii", series->id, symbol, name.text,
            (int64_t)interval_is_intraday(series->interval), (int64_t)series->complete,
            series->expired_s, INT64_MIN);
}

struct series *catalog_add_series(struct catalog *catalog, struct sql *sql,
                                  struct stored_symbol *symbol, struct interval interval,
                                  bool complete)
{
    struct series series = new_series(sql, interval, complete);
    insert_series(sql, symbol->name, &series);
    return add_series(catalog, symbol, series);
}

void catalog_make_spare(struct sql *sql, struct text name, const struct market *market, int64_t id,
                        const struct intervals *intervals, struct stored_symbol *out)
{
    *out = (struct stored_symbol){id, name, market, .step_s = STEP_UNKNOWN, .id_day = NO_ID_DAY};
    if (id == 0) {
        out->id = new_symbol_id(sql);
        sql_run(sql, "INSERT INTO store_spare_symbols VALUES (?)", "i", out->id);
    }
    for (size_t i = 0; i < intervals->count; i++) {
        struct series series = new_series(sql, intervals->items[i], true);
        sql_run(sql, "INSERT INTO store_spare_series VALUES (?)", "i", series.id);
        add_series(&(struct catalog){0}, out, series);
    }
}

void catalog_release_spare(struct stored_symbol *spare)
{
    drop_series(spare);
}

void catalog_install_spare(struct catalog *catalog, struct sql *sql,
                           const struct stored_symbol *spare)
{
    sql_run(sql, "INSERT INTO store_spare_symbols SELECT id FROM store_symbols WHERE name = ?", "t",
            spare->name);
    sql_run(sql, "DELETE FROM store_spare_symbols WHERE id = ?", "i", spare->id);
    sql_run(sql,
            "INSERT INTO store_symbols (id, name, market, dedup) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (name) DO UPDATE SET id = ?1, market = ?3, dedup = max(dedup, ?4)",
            "itii", spare->id, spare->name,
            stored_markets_save(&catalog->markets, sql, spare->market).id, (int64_t)spare->dedup);
    sql_run(sql, "INSERT INTO store_spare_series SELECT id FROM store_series WHERE symbol = ?", "t",
            spare->name);
    sql_run(sql, "DELETE FROM store_series WHERE symbol = ?", "t", spare->name);
    for (size_t i = 0; i < spare->series_count; i++) {
        insert_series(sql, spare->name, spare->series[i]);
        sql_run(sql, "DELETE FROM store_spare_series WHERE id = ?", "i", spare->series[i]->id);
    }
}

struct series *stored_symbol_find(const struct stored_symbol *symbol, struct interval interval)
{
    for (size_t i = 0; i < symbol->series_count; i++) {
        if (interval_equal(symbol->series[i]->interval, interval)) {
            return symbol->series[i];
        }
    }
    return NULL;
}

struct series *stored_symbol_find_origin(const struct stored_symbol *symbol,
                                         const struct series *series)
{
    for (size_t i = 0; i < symbol->series_count; i++) {
        if (symbol->series[i]->id == series->unbuilt.finer_id && symbol->series[i] != series) {
            return symbol->series[i];
        }
    }
    return NULL;
}

static int merit(const struct series *series)
{
    return series_awaits_ticks(series) ? 0 : series->complete ? 2 : 1;
}

/* Prefers the coarsest: it has the fewest rows, and OHLC records that finer ones cannot hold. */
struct series *stored_symbol_find_finer(const struct stored_symbol *symbol,
                                        struct interval interval)
{
    struct series *best = NULL;
    for (size_t i = 0; i < symbol->series_count; i++) {
        struct series *series = symbol->series[i];
        if (interval_nests(series->interval, interval) &&
            (best == NULL || merit(series) >= merit(best))) {
            best = series;
        }
    }
    return best;
}
