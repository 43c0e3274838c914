#include "store/store.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/bars/batch_write.h"
#include "store/bars/expiry.h"
#include "store/bars/reshape.h"
#include "store/db/connection.h"
#include "store/db/files.h"
#include "store/db/internal.h"
#include "store/db/wal.h"
#include "store/db/zones.h"
#include "store/sources/overlap.h"
#include "store/sources/positions.h"

#define STEPS_PER_PULSE 20000
#define SWEEP_RETRY_S 5

static int on_progress(void *context)
{
    struct store *store = context;
    store->pulse++;
    return 0;
}

static void load(struct store *store)
{
    struct transaction *transaction = &store->transaction;
    series_forget(&transaction->writer);
    catalog_load(&transaction->catalog, &transaction->sql, NULL);
    expiry_load(transaction);
    store->is_stale = transaction->sql.failed;
}

static bool store_connect(struct store *store, struct error *err)
{
    struct sql *sql = &store->transaction.sql;
    if (!database_open_writer(sql, store->path, err) ||
        !database_open_reader(&store->reader, store->path, err)) {
        return false;
    }

    overlap_create_tables(sql);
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
    store->transaction.writer.sql = &store->transaction.sql;
    store->transaction.utc = market_create_utc();
    catalog_init(&store->transaction.catalog);
    venues_init(&store->venues);
    store->transaction.venues = &store->venues;
    pthread_mutex_init(&store->reader_mutex, NULL);

    store_configure(store, settings);
    if (!store_connect(store, err)) {
        store_destroy(store);
        return false;
    }
    *out = store;
    return true;
}

bool store_create_scratch(struct store *beside, struct catalog *parent,
                          const struct store_settings *settings, struct store **out,
                          struct error *err)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    const char *name = file_base_name(beside->path);
    struct buffer path = {0};
    buffer_printf(&path, "%.*s.candled-stage-XXXXXX", TEXT_ARGS(text_between(beside->path, name)));
    int fd = mkostemp(path.data, O_CLOEXEC);
    bool ok = (fd >= 0 || error_errno(err, ERROR_STORE, "create %s", path.data)) &&
              store_create(path.data, fd, settings, out, err);
    if (ok) {
        sql_script(&(*out)->transaction.sql, "PRAGMA synchronous = OFF");
        (*out)->files = (struct database_files){0};
        (*out)->transaction.parent = parent;
        (*out)->transaction.venues = &beside->venues;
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
    struct transaction *transaction = &store->transaction;
    venues_leave(transaction->venues, store);
    sql_close(&store->reader); /* First, because the last connection to close must checkpoint. */
    sql_close(&transaction->sql);
    close(store->lock_fd);
    series_release_writer(&transaction->writer);
    catalog_release(&transaction->catalog);
    market_destroy(transaction->utc);
    symbols_release(&transaction->changed);
    free(transaction->changed_times);
    symbols_release(&transaction->replaced);
    free(transaction->replaced_days);
    venues_release(&store->venues);
    pthread_mutex_destroy(&store->reader_mutex);
    free(store->path);
    free(store);
}

void store_configure(struct store *store, const struct store_settings *settings)
{
    store->wal.limit_bytes = settings->wal_limit_bytes;
    store->transaction.max_symbols = settings->max_symbols;
}

const char *store_path(const struct store *store)
{
    return store->path;
}

void store_observe(struct store *store, struct store_observer observer)
{
    store->observer = observer;
    store->transaction.observed = observer.on_commit != NULL;
}

static void roll_back(struct store *store)
{
    struct sql *sql = &store->transaction.sql;
    if (!sqlite3_get_autocommit(sql->db)) {
        sql_script(sql, "ROLLBACK");
    }
    load(store);
    store->is_stale = !sql_check(sql, &(struct error){0});
}

bool store_check_files(struct store *store, struct error *err)
{
    return database_files_check(&store->files, &store->transaction.sql, err);
}

bool store_transact(struct store *store,
                    bool (*work)(struct transaction *transaction, void *context, struct error *err),
                    void *context, struct error *err)
{
    struct transaction *transaction = &store->transaction;
    struct sql *sql = &transaction->sql;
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
    symbols_clear(&transaction->changed);
    transaction->now_s = clock_wall_ns() / SECOND_NS;
    bool accepted = !sql->failed && work(transaction, context, err);
    if (accepted && !sql->failed) {
        series_finish(&transaction->writer);
        sql_run(sql, "COMMIT", "");
    }
    bool committed = sql_check(sql, err) && accepted;
    venues_end_transaction(&store->venues, committed);
    if (!committed) {
        roll_back(store);
        return false;
    }
    if (!store_check_files(store, err)) {
        return false;
    }
    if (transaction->changed.count > 0) {
        store->observer.on_commit(store->observer.context, &transaction->changed,
                                  transaction->changed_times);
    }
    return true;
}

static bool deliver(struct transaction *transaction, struct delivery *delivery,
                    struct retry_hints *hints, struct error *err)
{
    positions_begin(&transaction->sql, delivery);
    if (delivery->source->kind == SOURCE_PIPE && delivery->to.pipe_id == 0) {
        delivery->to.pipe_id = ++transaction->last_pipe_id;
    }
    if (!batch_write(transaction, delivery, hints, err)) {
        return false;
    }
    positions_advance(&transaction->sql, delivery, transaction->now_s);
    if (delivery->source->kind == SOURCE_PIPE && delivery->last) {
        sql_run(&transaction->sql, "DELETE FROM temp.pipe_spans WHERE source = ?", "i",
                delivery->to.pipe_id);
    }
    const int64_t *counts = delivery->to.counts.of;
    delivery->all_outside =
        delivery->last && !source_is_live(delivery->source) && !delivery->source->growing &&
        counts[VERDICT_ACCEPTED] + counts[VERDICT_DUPLICATE] == 0 && counts[VERDICT_OUTSIDE] > 0;
    if (delivery->all_outside) {
        positions_forget(&transaction->sql, delivery->to.source_id);
    }
    return true;
}

struct commit {
    struct delivery *const *deliveries;
    size_t count;
    struct retry_hints hints;
    bool is_withdrawn;
};

static bool deliver_all(struct transaction *transaction, void *context, struct error *err)
{
    struct commit *commit = context;
    bool accepted = true;
    for (size_t i = 0; accepted && i < commit->count; i++) {
        if (i > 0 && !source_is_live(commit->deliveries[i]->source)) {
            /* A file is compared with the stored bars, which must include the previous file's. */
            series_finish(&transaction->writer);
        }
        accepted = deliver(transaction, commit->deliveries[i], &commit->hints, err);
    }
    /* Checked just before the commit: a client that has stopped waiting will send its ticks again.
     */
    for (size_t i = 0; i < commit->count; i++) {
        commit->is_withdrawn |= stop_is_requested(commit->deliveries[i]->source->stop);
    }
    return accepted && (!commit->is_withdrawn || error_set(err, ERROR_INPUT, "stopping"));
}

/* Whether another try can leave out the ticks that this one failed on. */
static bool can_retry_without_bad_ticks(struct commit *commit, size_t damaged_before,
                                        const struct error *failure)
{
    bool was_careful = commit->hints.careful;
    commit->hints.careful = true;
    return commit->deliveries[0]->read_again != NULL && !commit->is_withdrawn &&
           (failure->kind == ERROR_INPUT || failure->kind == ERROR_DAMAGED) &&
           (!was_careful || commit->hints.damaged.count > damaged_before);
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
        size_t damaged_before = commit.hints.damaged.count;
        ok = store_transact(store, deliver_all, &commit, err);
        for (size_t i = 0; !ok && i < count; i++) {
            notices_truncate(deliveries[i]->notices, notices_before[i]);
        }
        again = !ok && can_retry_without_bad_ticks(&commit, damaged_before, err);
    }
    if (ok && commit.hints.damaged.count > 0) {
        log_gated(&store->damage_gate, LEVEL_ERROR, "ticks of %s are rejected: %s",
                  symbols_name(&commit.hints.damaged, 0).data, commit.hints.damage.text);
    }
    symbols_release(&commit.hints.damaged);
    free(notices_before);
    return ok;
}

void store_checkpoint(struct store *store)
{
    wal_checkpoint(&store->wal);
}

static bool rewrite_version(struct transaction *transaction, void *context, struct error *err)
{
    (void)context, (void)err;
    char statement[64];
    snprintf(statement, sizeof statement, "PRAGMA user_version = %d", database_version());
    sql_script(&transaction->sql, statement);
    return true;
}

bool store_probe(struct store *store)
{
    return store_transact(store, rewrite_version, NULL, &(struct error){0});
}

static bool sweep(struct transaction *transaction, void *context, struct error *err)
{
    (void)err;
    struct store *store = context;
    store->swept = expiry_sweep(transaction, &store->next_to_sweep);
    return true;
}

int64_t store_sweep(struct store *store)
{
    const struct retention *retention = &store->transaction.retention;
    if (retention->count == 0) {
        return expiry_period_s(retention);
    }
    /* Whatever fails here fails the feeds' commits too, and they report it. */
    if (!store_transact(store, sweep, store, &(struct error){0})) {
        return SWEEP_RETRY_S;
    }
    return store->swept ? expiry_period_s(retention) : 0;
}

void store_align_rules(struct store *store, const struct rules *rules)
{
    catalog_align_rules(store->transaction.parent != NULL ? store->transaction.parent
                                                          : &store->transaction.catalog,
                        rules);
}

int64_t store_max_symbols(const struct store *store)
{
    return store->transaction.max_symbols;
}

int64_t store_replacements(const struct store *store)
{
    return store->transaction.replacements;
}

enum venue_status store_venue_status(struct store *store, struct text symbol, struct text venue,
                                     bool decide, const void *user)
{
    struct transaction *transaction = &store->transaction;
    user = transaction->parent != NULL ? store : user; /* Staged days outlast their feeds. */
    enum venue_status standing = venues_status(transaction->venues, symbol, venue, false, user);
    if (standing != VENUE_UNDECIDED) {
        return standing;
    }
    struct full_name own;
    snprintf(own.text, sizeof own.text, "%.*s:%.*s", TEXT_ARGS(venue), TEXT_ARGS(symbol));
    if (catalog_market_of(transaction->parent != NULL ? transaction->parent : &transaction->catalog,
                          text_of(own.text)) != NULL) {
        return VENUE_LATER;
    }
    return venues_status(transaction->venues, symbol, venue, decide, user);
}

void store_release_venues(struct store *store, const void *user)
{
    venues_leave(store->transaction.venues, user);
}

int64_t store_progress(const struct store *store)
{
    return store->pulse;
}

void store_list_series(struct store *store,
                       void (*take)(void *context, const struct market *market,
                                    struct interval interval),
                       void *context)
{
    const struct catalog *catalog =
        store->transaction.parent != NULL ? store->transaction.parent : &store->transaction.catalog;
    for (size_t id = 0; id < catalog->names.count; id++) {
        const struct stored_symbol *listing = &catalog->listings[id];
        for (size_t i = 0; i < listing->series_count; i++) {
            take(context, listing->market, listing->series[i]->interval);
        }
    }
}

const struct market *store_market_of(struct store *store, const struct rules *rules,
                                     struct text symbol)
{
    const struct market *market = rules_match(rules, symbol)->market;
    market = market != NULL ? market : catalog_market_of(&store->transaction.catalog, symbol);
    return market != NULL ? market : transaction_first_market(&store->transaction, symbol);
}

bool store_dedups(struct store *store, struct text symbol)
{
    const struct catalog *parent = store->transaction.parent;
    const struct stored_symbol *inherited = parent == NULL ? NULL : catalog_find(parent, symbol);
    return (inherited != NULL && inherited->dedup) ||
           catalog_dedups(&store->transaction.catalog, symbol);
}

bool store_dedups_any(const struct store *store)
{
    return store->transaction.catalog.dedups_any ||
           (store->transaction.parent != NULL && store->transaction.parent->dedups_any);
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
