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
#include "store/files.h"
#include "store/reshape.h"
#include "store/wal.h"
#include "store/zones.h"
#include "system/clock.h"
#include "system/file.h"
#include "system/log.h"

#define STEPS_PER_PULSE 20000
#define SWEEP_RETRY_S 5

struct store {
    char *path;
    int lock_fd;
    struct tables tables;
    bool is_stale; /* What is kept in memory, after a rollback. */
    struct wal wal;
    struct database_files files; /* Zeroed for a scratch store, whose files have no names. */
    struct venues venues;
    struct store_observer observer;
    atomic_llong pulse;
    size_t next_to_sweep;
    bool swept;
    struct log_gate damage_gate;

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
    if (zones_are_stale(sql)) {
        sql_script(sql, "BEGIN IMMEDIATE");
        zones_update(sql);
        sql_script(sql, "COMMIT");
    }
    load(store);
    venues_load(&store->venues, sql);
    database_files_note(&store->files, sql, store->path);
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
    venues_init(&store->venues);
    store->tables.venues = &store->venues;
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

bool store_create_scratch(struct store *beside, const struct store_settings *settings,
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
        (*out)->files = (struct database_files){0};
        (*out)->tables.venues = &beside->venues;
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
    symbols_release(&tables->replaced);
    free(tables->replaced_days);
    venues_release(&store->venues);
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

bool store_check_files(struct store *store, struct error *err)
{
    return database_files_check(&store->files, &store->tables.sql, err);
}

bool store_transact(struct store *store,
                    bool (*work)(struct tables *tables, void *context, struct error *err),
                    void *context, struct error *err)
{
    struct tables *tables = &store->tables;
    struct sql *sql = &tables->sql;
    store->pulse++;
    if (!store_check_files(store, err) || !wal_make_room(&store->wal, err)) {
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
    if (!store_check_files(store, err)) {
        return false;
    }
    if (tables->changed.count > 0) {
        store->observer.on_commit(store->observer.context, &tables->changed, tables->changed_times);
    }
    return true;
}

static bool deliver(struct tables *tables, struct delivery *delivery,
                    struct precautions *precautions, struct error *err)
{
    ledger_begin(&tables->sql, delivery);
    if (!deposit_bars(tables, delivery, precautions, err)) {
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

struct commit {
    struct delivery *const *deliveries;
    size_t count;
    struct precautions precautions;
    bool is_withdrawn;
};

static bool deliver_all(struct tables *tables, void *context, struct error *err)
{
    struct commit *commit = context;
    bool accepted = true;
    for (size_t i = 0; accepted && i < commit->count; i++) {
        accepted = deliver(tables, commit->deliveries[i], &commit->precautions, err);
    }
    /* As late as can be: whoever has stopped waiting takes the ticks for lost, and sends them
     * again. */
    for (size_t i = 0; i < commit->count; i++) {
        commit->is_withdrawn |= stop_is_requested(commit->deliveries[i]->source->stop);
    }
    return accepted && (!commit->is_withdrawn || error_set(err, ERROR_INPUT, "stopping"));
}

/* Whether another try can leave out the ticks that this one failed on. */
static bool can_narrow(struct commit *commit, size_t damaged_before, const struct error *failure)
{
    bool was_careful = commit->precautions.careful;
    commit->precautions.careful = true;
    return commit->deliveries[0]->read_again != NULL && !commit->is_withdrawn &&
           (failure->kind == ERROR_INPUT || failure->kind == ERROR_DAMAGED) &&
           (!was_careful || commit->precautions.damaged.count > damaged_before);
}

bool store_commit(struct store *store, struct delivery *const *deliveries, size_t count,
                  struct error *err)
{
    struct commit commit = {deliveries, count};
    size_t *notices_before = memory_new(count, sizeof *notices_before);
    for (size_t i = 0; i < count; i++) {
        notices_before[i] = deliveries[i]->notices->count;
    }
    bool ok = false;
    for (bool again = true; again;) {
        size_t damaged_before = commit.precautions.damaged.count;
        ok = store_transact(store, deliver_all, &commit, err);
        for (size_t i = 0; !ok && i < count; i++) {
            notices_truncate(deliveries[i]->notices, notices_before[i]);
        }
        again = !ok && can_narrow(&commit, damaged_before, err);
    }
    if (ok && commit.precautions.damaged.count > 0) {
        log_gated(&store->damage_gate, LEVEL_ERROR, "ticks of %s are rejected: %s",
                  symbols_name(&commit.precautions.damaged, 0).data,
                  commit.precautions.damage.text);
    }
    symbols_release(&commit.precautions.damaged);
    free(notices_before);
    return ok;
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

static bool save_terms(struct tables *tables, void *context, struct error *err)
{
    (void)err;
    const struct daemon_terms *terms = context;
    expiry_save(tables, terms->retention);
    sql_run(&tables->sql, "INSERT OR REPLACE INTO store_settings VALUES ('markets', ?)", "t",
            terms->markets);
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

void store_read_markets(struct sql *sql, struct buffer *out)
{
    sqlite3_stmt *row =
        sql_query(sql, "SELECT value FROM store_settings WHERE name = 'markets'", "");
    while (sql_row(sql, row)) {
        buffer_append_text(out, sql_text(row, 0));
    }
}

bool store_recall_markets(struct store *store, struct buffer *out, struct error *err)
{
    store_read_markets(store_begin_reading(store), out);
    return store_end_reading(store, err);
}

bool store_adopt(struct store *store, const struct daemon_terms *terms, struct error *err)
{
    struct tables *tables = &store->tables;
    struct buffer markets = {0};
    store_read_markets(&tables->sql, &markets);
    bool is_known = text_equal(buffer_text(&markets), terms->markets) &&
                    same_retention(terms->retention, &tables->retention);
    buffer_release(&markets);
    return reshape_check_rules(&tables->sql, &tables->catalog, terms->rules, terms->former_rules,
                               err) &&
           (is_known || store_transact(store, save_terms, (void *)terms, err));
}

void store_align_rules(struct store *store, const struct rules *rules)
{
    catalog_align_rules(
        store->tables.parent != NULL ? store->tables.parent : &store->tables.catalog, rules);
}

int64_t store_max_symbols(const struct store *store)
{
    return store->tables.max_symbols;
}

int64_t store_replacements(const struct store *store)
{
    return store->tables.replacements;
}

enum venue_standing store_venue_standing(struct store *store, struct text symbol, struct text venue,
                                         bool decide)
{
    struct tables *tables = &store->tables;
    enum venue_standing standing = venues_standing(tables->venues, symbol, venue, false);
    if (standing != VENUE_UNDECIDED) {
        return standing;
    }
    struct full_name own;
    snprintf(own.text, sizeof own.text, "%.*s:%.*s", TEXT_ARGS(venue), TEXT_ARGS(symbol));
    if (catalog_market_of(tables->parent != NULL ? tables->parent : &tables->catalog,
                          text_of(own.text)) != NULL) {
        return VENUE_LATER;
    }
    return venues_standing(tables->venues, symbol, venue, decide);
}

bool store_day_keeps_ids(struct store *store, struct text symbol, int32_t date)
{
    struct sql *sql = store_begin_reading(store);
    int64_t id = sql_integer(
        sql, sql_query(sql, "SELECT id FROM store_symbols WHERE name = ?", "t", symbol), 0);
    bool keeps_ids = id_days_read(sql, id, date).keeps_ids;
    return !store_end_reading(store, &(struct error){0}) || keeps_ids;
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
