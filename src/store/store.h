/* The database's one writer. One thread at a time commits; calls marked so suit any thread. */
#pragma once

#include "store/ledger.h"

struct store;

/* Takes over `lock_fd`, from database_lock(), also when it fails. Commits are refused while a
 * reader keeps the write-ahead log from shrinking below `wal_limit_bytes`. */
MUST_USE bool store_create(const char *path, int lock_fd, int64_t wal_limit_bytes,
                           struct store **out, struct error *err);
void store_destroy(struct store *store);

/* One durable transaction, or nothing. ERROR_INPUT means that a delivery was refused; after
 * ERROR_STORE, the same deliveries may be tried again. */
MUST_USE bool store_commit(struct store *store, struct delivery *const *deliveries, size_t count,
                           struct error *err);

/* Copies the log into the database if it has grown enough. Apart from store_commit(), so that
 * acknowledgements need not wait for it. */
void store_checkpoint(struct store *store);

/* Fails if a rule would cut a stored symbol's days differently. Changes nothing. */
MUST_USE bool store_check_rules(struct store *store, const struct rules *rules, struct error *err);

/* Calls back with the market and each interval of every stored symbol. */
void store_list_series(struct store *store,
                       void (*take)(void *context, const struct market *market,
                                    struct interval interval),
                       void *context);

/* The market that a symbol's ticks go by: the rule's, else the stored one, else UTC. It lasts as
 * long as the store and the rules. Any thread. */
const struct market *store_market_of(struct store *store, const struct rules *rules,
                                     struct text symbol);

/* ledger_find() and ledger_symbols(), on what has been committed. Any thread. */
MUST_USE bool store_find_sources(struct store *store, enum source_kind kind, uint64_t key,
                                 struct known_sources *out, struct error *err);
MUST_USE bool store_find_symbols(struct store *store, int64_t source_id, struct symbols *out,
                                 struct error *err);
