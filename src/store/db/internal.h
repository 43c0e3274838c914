/* An open store, as its own parts see it. */
#pragma once

#include "base/log.h"
#include "store/db/files.h"
#include "store/db/transaction.h"
#include "store/db/wal.h"
#include "store/store.h"

struct store {
    char *path;
    int lock_fd;
    struct transaction transaction;
    bool is_stale; /* The catalog in memory must be loaded again, after a rollback. */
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

/* A scratch store beside that one, whose symbols begin as they are in the unchanging `parent`. Its
 * files have no names, so nothing is left after a kill. */
MUST_USE bool store_create_scratch(struct store *beside, struct catalog *parent,
                                   const struct store_settings *settings, struct store **out,
                                   struct error *err);

/* Runs `work` in one durable transaction, which is undone if that or any statement fails. */
MUST_USE bool store_transact(struct store *store,
                             bool (*work)(struct transaction *transaction, void *context,
                                          struct error *err),
                             void *context, struct error *err);

/* Lends a connection that sees what has been committed, to one thread at a time, until
 * store_end_reading() collects its failures and ends any transaction. Any thread. */
struct sql *store_begin_reading(struct store *store);
MUST_USE bool store_end_reading(struct store *store, struct error *err);
