#include "store/store.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/database.h"
#include "store/deposit.h"
#include "store/expiry.h"
#include "store/reshape.h"
#include "store/wal.h"
#include "system/clock.h"
#include "system/file.h"

#define STEPS_PER_PULSE 20000
#define SWEEP_RETRY_S 5

struct store {
    char *path;
    int lock_fd;
    struct tables tables;
    bool is_stale; /* What is kept in memory, after a rollback. */
    struct wal wal;
    struct store_observer observer;
    atomic_llong pulse;
    size_t next_to_sweep;
    bool swept;

    pthread_mutex_t reader_mutex;
    struct sql reader;
};

static int on_progress(void *context)
{
    struct store *store = context;
    store->pulse++;
    return 0;
}

static void load(struct store *store)
{
    struct tables *tables = &store->tables;
    series_forget(&tables->writer);
    catalog_load(&tables->catalog, &tables->sql, NULL);
    expiry_load(tables);
    store->is_stale = tables->sql.failed;
}

static bool store_connect(struct store *store, struct error *err)
{
    struct sql *sql = &store->tables.sql;
    if (!database_open_writer(sql, store->path, err) ||
        !database_open_reader(&store->reader, store->path, err)) {
        return false;
    }

    wal_attach(&store->wal, sql);
    sqlite3_progress_handler(sql->db, STEPS_PER_PULSE, on_progress, store);
    load(store);
    return sql_check(sql, err) || error_wrap(err, "open %s", store->path);
}

bool store_create(const char *path, int lock_fd, const struct store_settings *settings,
                  struct store **out, struct error *err)
{
    struct store *store = memory_new(1, sizeof *store);
    store->path = memory_string(path, strlen(path));
    store->lock_fd = lock_fd;
    store->tables.writer.sql = &store->tables.sql;
    store->tables.utc = market_create_utc();
    catalog_init(&store->tables.catalog);
    pthread_mutex_init(&store->reader_mutex, NULL);
    store->tables.parent = settings->parent;
    store_configure(store, settings);
    if (!store_connect(store, err)) {
        store_destroy(store);
        return false;
    }
    *out = store;
    return true;
}

bool store_create_scratch(const struct store *beside, const struct store_settings *settings,
                          struct store **out, struct error *err)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    const char *name = file_base_name(beside->path);
    struct buffer path = {0};
    buffer_printf(&path, "%.*s.candled-stage-XXXXXX", TEXT_ARGS(text_between(beside->path, name)));
    int fd = mkostemp(path.data, O_CLOEXEC);
    bool ok = (fd >= 0 || error_errno(err, ERROR_STORE, "create %s", path.data)) &&
              store_create(path.data, fd, settings, out, err);
    if (ok) {
        sql_script(&(*out)->tables.sql, "PRAGMA synchronous = OFF");
    }
    for (size_t i = 0, length = path.length; fd >= 0 && i < COUNT_OF(suffixes); i++) {
        path.length = length;
        buffer_printf(&path, "%s", suffixes[i]);
        unlink(path.data);
    }
    buffer_release(&path);
    return ok;
}

void store_destroy(struct store *store)
{
    if (store == NULL) {
        return;
    }
    struct tables *tables = &store->tables;
    sql_close(&store->reader); /* The last to close makes the checkpoint, which it cannot. */
    sql_close(&tables->sql);
    close(store->lock_fd);
    series_release_writer(&tables->writer);
    catalog_release(&tables->catalog);
    market_destroy(tables->utc);
    symbols_release(&tables->changed);
    free(tables->changed_times);
    pthread_mutex_destroy(&store->reader_mutex);
    free(store->path);
    free(store);
}

void store_configure(struct store *store, const struct store_settings *settings)
{
    store->wal.limit_bytes = settings->wal_limit_bytes;
    store->tables.max_symbols = settings->max_symbols;
}

const char *store_path(const struct store *store)
{
    return store->path;
}

void store_observe(struct store *store, struct store_observer observer)
{
    store->observer = observer;
    store->tables.observed = observer.on_commit != NULL;
}

static void roll_back(struct store *store)
{
    struct sql *sql = &store->tables.sql;
    if (!sqlite3_get_autocommit(sql->db)) {
        sql_script(sql, "ROLLBACK");
    }
    load(store);
    store->is_stale = !sql_check(sql, &(struct error){0});
}

bool store_transact(struct store *store,
                    bool (*work)(struct tables *tables, void *context, struct error *err),
                    void *context, struct error *err)
{
    struct tables *tables = &store->tables;
    struct sql *sql = &tables->sql;
    store->pulse++;
    if (!wal_make_room(&store->wal, err)) {
        return false;
    }
    sql_run(sql, "BEGIN IMMEDIATE", "");
    if (!sql_check(sql, err)) {
        return false;
    }
    if (store->is_stale) {
        load(store);
    }
    symbols_clear(&tables->changed);
    tables->now_s = clock_wall_ns() / SECOND_NS;
    bool accepted = !sql->failed && work(tables, context, err);
    if (accepted && !sql->failed) {
        series_finish(&tables->writer);
        sql_run(sql, "COMMIT", "");
    }
    if (!sql_check(sql, err) || !accepted) {
        roll_back(store);
        return false;
    }
    if (tables->changed.count > 0) {
        store->observer.on_commit(store->observer.context, &tables->changed, tables->changed_times);
    }
    return true;
}

static bool deliver(struct tables *tables, struct delivery *delivery, struct error *err)
{
    ledger_begin(&tables->sql, delivery);
    if (!deposit_bars(tables, delivery, err)) {
        return false;
    }
    ledger_advance(&tables->sql, delivery, tables->now_s);
    const int64_t *counts = delivery->to.counts.of;
    delivery->all_outside =
        delivery->last && !source_is_live(delivery->source) && !delivery->source->growing &&
        counts[VERDICT_ACCEPTED] + counts[VERDICT_DUPLICATE] == 0 && counts[VERDICT_OUTSIDE] > 0;
    if (delivery->all_outside) {
        ledger_forget(&tables->sql, delivery->to.source_id);
    }
    return true;
}

struct consignment {
    struct delivery *const *deliveries;
    size_t count;
};

static bool deliver_all(struct tables *tables, void *context, struct error *err)
{
    const struct consignment *all = context;
    bool accepted = true;
    for (size_t i = 0; accepted && i < all->count && !tables->sql.failed; i++) {
        accepted = deliver(tables, all->deliveries[i], err);
    }
    return accepted;
}

bool store_commit(struct store *store, struct delivery *const *deliveries, size_t count,
                  struct error *err)
{
    return store_transact(store, deliver_all, &(struct consignment){deliveries, count}, err);
}

void store_checkpoint(struct store *store)
{
    wal_checkpoint(&store->wal);
}

static bool rewrite_version(struct tables *tables, void *context, struct error *err)
{
    (void)context, (void)err;
    char statement[64];
    snprintf(statement, sizeof statement, "PRAGMA user_version = %d", database_version());
    sql_script(&tables->sql, statement);
    return true;
}

bool store_probe(struct store *store)
{
    return store_transact(store, rewrite_version, NULL, &(struct error){0});
}

static bool sweep(struct tables *tables, void *context, struct error *err)
{
    (void)err;
    struct store *store = context;
    store->swept = expiry_sweep(tables, &store->next_to_sweep);
    return true;
}

int64_t store_sweep(struct store *store)
{
    const struct retention *retention = &store->tables.retention;
    if (retention->count == 0) {
        return expiry_period_s(retention);
    }
    /* Whatever fails here fails the feeds' commits too, and they report it. */
    if (!store_transact(store, sweep, store, &(struct error){0})) {
        return SWEEP_RETRY_S;
    }
    return store->swept ? expiry_period_s(retention) : 0;
}

static bool save_retention(struct tables *tables, void *retention, struct error *err)
{
    (void)err;
    expiry_save(tables, retention);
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

bool store_adopt(struct store *store, const struct rules *rules, const struct retention *retention,
                 struct error *err)
{
    struct tables *tables = &store->tables;
    return reshape_check_rules(&tables->sql, &tables->catalog, rules, err) &&
           (same_retention(retention, &tables->retention) ||
            store_transact(store, save_retention, (void *)retention, err));
}

int64_t store_pulse(const struct store *store)
{
    return store->pulse;
}

void store_list_series(struct store *store,
                       void (*take)(void *context, const struct market *market,
                                    struct interval interval),
                       void *context)
{
    const struct catalog *catalog =
        store->tables.parent != NULL ? store->tables.parent : &store->tables.catalog;
    for (size_t id = 0; id < catalog->names.count; id++) {
        const struct listing *listing = &catalog->listings[id];
        for (size_t i = 0; i < listing->series_count; i++) {
            take(context, listing->market, listing->series[i]->interval);
        }
    }
}

const struct market *store_market_of(struct store *store, const struct rules *rules,
                                     struct text symbol)
{
    const struct market *market = rules_match(rules, symbol)->market;
    market = market != NULL ? market : catalog_market_of(&store->tables.catalog, symbol);
    return market != NULL ? market : tables_first_market(&store->tables, symbol);
}

bool store_dedups(struct store *store, struct text symbol)
{
    const struct catalog *parent = store->tables.parent;
    const struct listing *inherited = parent == NULL ? NULL : catalog_find(parent, symbol);
    return (inherited != NULL && inherited->dedup) ||
           catalog_dedups(&store->tables.catalog, symbol);
}

bool store_dedups_any(const struct store *store)
{
    return store->tables.catalog.dedups_any ||
           (store->tables.parent != NULL && store->tables.parent->dedups_any);
}

struct sql *store_begin_reading(struct store *store)
{
    pthread_mutex_lock(&store->reader_mutex);
    return &store->reader;
}

bool store_end_reading(struct store *store, struct error *err)
{
    bool ok = sql_check(&store->reader, err);
    if (!sqlite3_get_autocommit(store->reader.db)) {
        sqlite3_exec(store->reader.db, "ROLLBACK", NULL, NULL, NULL);
    }
    pthread_mutex_unlock(&store->reader_mutex);
    return ok;
}

bool store_find_sources(struct store *store, enum source_kind kind, uint64_t key,
                        struct known_sources *out, struct error *err)
{
    ledger_find(store_begin_reading(store), kind, key, out);
    return store_end_reading(store, err);
}
