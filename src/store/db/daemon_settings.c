/* Stores the last daemon's markets and retention, and checks a new daemon's against the bars. */

#include "store/db/daemon_settings.h"

#include "store/bars/expiry.h"
#include "store/bars/reshape.h"
#include "store/db/connection.h"
#include "store/db/internal.h"

#define WARNINGS_MAX 10

static void read_markets(struct sql *sql, struct buffer *out)
{
    sqlite3_stmt *row =
        sql_query(sql, "SELECT value FROM store_settings WHERE name = 'markets'", "");
    while (sql_row(sql, row)) {
        buffer_append_text(out, sql_text(row, 0));
    }
}

bool daemon_settings_load_markets(struct sql *sql, struct catalog *catalog,
                                  struct daemon_markets *out, struct error *err)
{
    struct buffer packed = {0};
    read_markets(sql, &packed);
    bool ok = daemon_markets_load(buffer_text(&packed), out, err);
    catalog_align_rules(catalog, &out->rules);
    buffer_release(&packed);
    return ok;
}

bool store_recall_markets(struct store *store, struct daemon_markets *out, struct error *err)
{
    bool ok = daemon_settings_load_markets(store_begin_reading(store), &store->catalog, out, err);
    return store_end_reading(store, err) && ok;
}

/* Fails if a rule would change the sessions of stored days, unless the last daemon's did too. */
static bool check_rules(struct sql *sql, struct catalog *catalog, const struct rules *rules,
                        struct error *err)
{
    /* Markets that can no longer be loaded must not keep a daemon from taking new ones. */
    struct daemon_markets former;
    bool has_former = daemon_settings_load_markets(sql, catalog, &former, &(struct error){0});
    bool ok = true;
    for (uint32_t id = 0, warned = 0; ok && id < catalog->names.count; id++) {
        const struct stored_symbol *symbol = &catalog->symbols[id];
        if (reshape_check_market(sql, symbol, rules_match(rules, symbol->name)->market, err)) {
            continue;
        }
        ok = has_former &&
             !reshape_check_market(sql, symbol, rules_match(&former.rules, symbol->name)->market,
                                   &(struct error){0});
        if (ok && warned++ < WARNINGS_MAX) {
            log_warning("live ticks will be rejected: %s", err->text);
        }
    }
    daemon_markets_release(&former);
    return sql_check(sql, err) && ok;
}

static bool same_retention(const struct retention *a, const struct retention *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        same = retention_horizon_s(b, a->items[i].interval, 0) == -a->items[i].keep_s;
    }
    return same;
}

bool database_check(const char *path, const struct rules *rules, struct error *err)
{
    int version;
    bool ok = database_read_version(path, &version, err);
    if (ok && version > 0 && rules != NULL) {
        struct sql sql;
        struct catalog catalog = CATALOG_EMPTY;
        ok = database_open_reader(&sql, path, err);
        catalog_load(&catalog, &sql, NULL);
        catalog_align_rules(&catalog, rules);
        ok = ok && sql_check(&sql, err) && check_rules(&sql, &catalog, rules, err);
        sql_close(&sql);
        catalog_release(&catalog);
    }
    return ok;
}

static bool save(struct store *store, struct text markets, const struct retention *retention,
                 struct error *err)
{
    if (!store_begin_writing(store, err)) {
        return false;
    }
    sql_run(&store->sql, "DELETE FROM store_retention WHERE true", "");
    for (size_t i = 0; i < retention->count; i++) {
        struct interval_name name = interval_name(retention->items[i].interval);
        sql_run(&store->sql, "INSERT INTO store_retention VALUES (?, ?)", "si", name.text,
                retention->items[i].keep_s);
    }
    store->retention = *retention;
    expiry_reset(store);
    sql_run(&store->sql, "INSERT OR REPLACE INTO store_settings VALUES ('markets', ?)", "t",
            markets);
    return store_end_writing(store, true, err);
}

bool store_adopt(struct store *store, const struct config *config, const struct rules *rules,
                 const struct retention *retention, struct error *err)
{
    struct buffer markets = {0};
    struct buffer stored = {0};
    config_pack_markets(config, &markets);
    read_markets(&store->sql, &stored);
    bool is_known = text_equal(buffer_text(&stored), buffer_text(&markets)) &&
                    same_retention(retention, &store->retention);
    bool ok = check_rules(&store->sql, &store->catalog, rules, err) &&
              (is_known || save(store, buffer_text(&markets), retention, err));
    buffer_release(&stored);
    buffer_release(&markets);
    return ok;
}
