#include "store/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/database.h"
#include "store/deposit.h"
#include "store/reshape.h"
#include "system/clock.h"

#define CHECKPOINT_FROM_BYTES (16 << 20)

struct store {
    int lock_fd;
    struct sql sql;
    struct catalog catalog;
    bool catalog_is_stale; /* After a rollback. */
    struct series_writer writer;
    struct market *utc;
    int64_t page_bytes, wal_bytes, wal_limit_bytes;

    pthread_mutex_t reader_mutex;
    struct sql reader;
};

/* Setting this hook also turns SQLite's own checkpoints off. */
static int on_commit(void *context, sqlite3 *db, const char *schema, int pages)
{
    (void)db, (void)schema;
    struct store *store = context;
    store->wal_bytes = pages * store->page_bytes;
    return SQLITE_OK;
}

static bool store_connect(struct store *store, const char *path, struct error *err)
{
    struct sql *sql = &store->sql;
    if (!database_open_writer(sql, path, err) || !database_open_reader(&store->reader, path, err)) {
        return false;
    }
    store->page_bytes = sql_integer(sql, sql_query(sql, "PRAGMA page_size", ""), 0);
    sqlite3_wal_hook(sql->db, on_commit, store);
    catalog_load(&store->catalog, sql, NULL);
    return sql_check(sql, err) || error_wrap(err, "open %s", path);
}

bool store_create(const char *path, int lock_fd, int64_t wal_limit_bytes, struct store **out,
                  struct error *err)
{
    struct store *store = memory_new(1, sizeof *store);
    store->lock_fd = lock_fd;
    store->wal_limit_bytes = wal_limit_bytes;
    store->writer.sql = &store->sql;
    store->utc = market_create_utc();
    catalog_init(&store->catalog);
    pthread_mutex_init(&store->reader_mutex, NULL);
    if (!store_connect(store, path, err)) {
        store_destroy(store);
        return false;
    }
    *out = store;
    return true;
}

void store_destroy(struct store *store)
{
    if (store == NULL) {
        return;
    }
    sql_close(&store->reader); /* The last to close makes the checkpoint, which it cannot. */
    sql_close(&store->sql);
    close(store->lock_fd);
    series_release_writer(&store->writer);
    catalog_release(&store->catalog);
    market_destroy(store->utc);
    pthread_mutex_destroy(&store->reader_mutex);
    free(store);
}

void store_checkpoint(struct store *store)
{
    if (store->wal_bytes >= CHECKPOINT_FROM_BYTES) {
        /* If it fails, the log still has everything, and its limit holds new commits back. */
        sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    }
}

static bool make_room_in_log(struct store *store, struct error *err)
{
    if (store->wal_bytes < store->wal_limit_bytes) {
        return true;
    }
    int status =
        sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    if (status != SQLITE_OK) {
        return error_set(
            err, ERROR_STORE, "the write-ahead log has reached --wal-limit-mib, and %s",
            status == SQLITE_BUSY ? "a reader's open transaction keeps it from shrinking"
                                  : sqlite3_errstr(status));
    }
    store->wal_bytes = 0;
    return true;
}

static bool deliver(struct store *store, struct delivery *delivery, struct error *err)
{
    ledger_begin(&store->sql, delivery);
    if (!deposit_bars(&store->catalog, &store->writer, store->utc, delivery, err)) {
        return false;
    }
    ledger_advance(&store->sql, delivery, clock_wall_ns() / SECOND_NS);
    const int64_t *counts = delivery->to.counts.of;
    delivery->all_outside = delivery->last && !source_is_live(delivery->source) &&
                            counts[VERDICT_ACCEPTED] == 0 && counts[VERDICT_OUTSIDE] > 0;
    if (delivery->all_outside) {
        ledger_forget(&store->sql, delivery->to.source_id);
    }
    return true;
}

static void reload_catalog(struct store *store)
{
    series_forget(&store->writer);
    catalog_load(&store->catalog, &store->sql, NULL);
    store->catalog_is_stale = store->sql.failed;
}

static void roll_back(struct store *store)
{
    struct error ignored;
    if (!sqlite3_get_autocommit(store->sql.db)) {
        sql_script(&store->sql, "ROLLBACK");
    }
    reload_catalog(store);
    store->catalog_is_stale = !sql_check(&store->sql, &ignored);
}

bool store_commit(struct store *store, struct delivery *const *deliveries, size_t count,
                  struct error *err)
{
    struct sql *sql = &store->sql;
    if (!make_room_in_log(store, err)) {
        return false;
    }
    sql_run(sql, "BEGIN IMMEDIATE", "");
    if (store->catalog_is_stale) {
        reload_catalog(store);
    }
    bool accepted = true;
    for (size_t i = 0; accepted && i < count && !sql->failed; i++) {
        accepted = deliver(store, deliveries[i], err);
    }
    if (accepted && !sql->failed) {
        series_finish(&store->writer);
        sql_run(sql, "COMMIT", "");
    }
    if (sql_check(sql, err) && accepted) {
        return true;
    }
    roll_back(store);
    return false;
}

bool store_check_rules(struct store *store, const struct rules *rules, struct error *err)
{
    bool ok = true;
    for (uint32_t id = 0; ok && id < store->catalog.names.count; id++) {
        struct text symbol = symbols_name(&store->catalog.names, id);
        ok = reshape_check_market(&store->sql, &store->catalog.listings[id], symbol,
                                  rules_match(rules, symbol)->market, err);
    }
    return sql_check(&store->sql, err) && ok;
}

void store_list_series(struct store *store,
                       void (*take)(void *context, const struct market *market,
                                    struct interval interval),
                       void *context)
{
    for (size_t id = 0; id < store->catalog.names.count; id++) {
        const struct listing *listing = &store->catalog.listings[id];
        for (size_t i = 0; i < listing->series_count; i++) {
            take(context, listing->market, listing->series[i]->interval);
        }
    }
}

const struct market *store_market_of(struct store *store, const struct rules *rules,
                                     struct text symbol)
{
    const struct market *market = rules_match(rules, symbol)->market;
    market = market != NULL ? market : catalog_market_of(&store->catalog, symbol);
    return market != NULL ? market : store->utc;
}

bool store_find_sources(struct store *store, enum source_kind kind, uint64_t key,
                        struct known_sources *out, struct error *err)
{
    pthread_mutex_lock(&store->reader_mutex);
    ledger_find(&store->reader, kind, key, out);
    bool ok = sql_check(&store->reader, err);
    pthread_mutex_unlock(&store->reader_mutex);
    return ok;
}

bool store_find_symbols(struct store *store, int64_t source_id, struct symbols *out,
                        struct error *err)
{
    pthread_mutex_lock(&store->reader_mutex);
    ledger_symbols(&store->reader, source_id, out);
    bool ok = sql_check(&store->reader, err);
    pthread_mutex_unlock(&store->reader_mutex);
    return ok;
}
