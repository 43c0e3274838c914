#include "store/db/daemon_settings.h"

#include "store/bars/expiry.h"
#include "store/bars/reshape.h"
#include "store/db/internal.h"

static void read_markets(struct sql *sql, struct buffer *out)
{
    sqlite3_stmt *row =
        sql_query(sql, "SELECT value FROM store_settings WHERE name = 'markets'", "");
    while (sql_row(sql, row)) {
        buffer_append_text(out, sql_text(row, 0));
    }
}

static bool load_markets(struct sql *sql, struct catalog *catalog, struct daemon_markets *out,
                         struct error *err)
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
    bool ok = load_markets(store_begin_reading(store), &store->transaction.catalog, out, err);
    return store_end_reading(store, err) && ok;
}

bool daemon_settings_check(struct sql *sql, struct catalog *catalog, const struct rules *rules,
                           struct error *err)
{
    /* Markets that can no longer be loaded must not keep a daemon from taking new ones. */
    struct daemon_markets former;
    bool has_former = load_markets(sql, catalog, &former, &(struct error){0});
    bool ok = reshape_check_rules(sql, catalog, rules, has_former ? &former.rules : NULL, err);
    daemon_markets_release(&former);
    return ok;
}

struct daemon_settings {
    struct buffer markets;
    const struct retention *retention;
};

static bool save(struct transaction *transaction, void *context, struct error *err)
{
    (void)err;
    const struct daemon_settings *terms = context;
    expiry_save(transaction, terms->retention);
    sql_run(&transaction->sql, "INSERT OR REPLACE INTO store_settings VALUES ('markets', ?)", "t",
            buffer_text(&terms->markets));
    return true;
}

static bool same_retention(const struct retention *a, const struct retention *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        same = retention_horizon_s(b, a->items[i].interval, 0) == -a->items[i].keep_s;
    }
    return same;
}

bool store_adopt(struct store *store, const struct config *config, const struct rules *rules,
                 const struct retention *retention, struct error *err)
{
    struct transaction *transaction = &store->transaction;
    struct daemon_settings terms = {.retention = retention};
    struct buffer stored = {0};
    config_pack_markets(config, &terms.markets);
    read_markets(&transaction->sql, &stored);
    bool is_known = text_equal(buffer_text(&stored), buffer_text(&terms.markets)) &&
                    same_retention(retention, &transaction->retention);
    bool ok = daemon_settings_check(&transaction->sql, &transaction->catalog, rules, err) &&
              (is_known || store_transact(store, save, &terms, err));
    buffer_release(&stored);
    buffer_release(&terms.markets);
    return ok;
}
