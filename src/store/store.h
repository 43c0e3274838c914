/* The database's one writer. For one thread at a time, except calls marked "Any thread". */
#pragma once

#include "config/settings.h"
#include "model/interval.h"
#include "store/delivery.h"

struct store;

struct store_settings {
    int64_t wal_limit_bytes; /* Commits are refused while a reader holds the log at this size. */
    int64_t max_symbols;
};

/* Takes over `lock_fd`, from database_lock(), also when it fails. */
MUST_USE bool store_create(const char *path, int lock_fd, const struct store_settings *settings,
                           struct store **out, struct error *err);
void store_destroy(struct store *store);
void store_configure(struct store *store, const struct store_settings *settings);

/* How long after its last tick a day of live ticks is kept, and how much of them in all. A store
 * that was given no limits keeps no live tick, and drops none. */
struct tick_limits {
    bool are_set;
    int64_t keep_s, bytes;
};

void store_limit_ticks(struct store *store, struct tick_limits limits);

/* Any thread. */
bool store_keeps_live_ticks(const struct store *store);

/* Whether kept ticks are due to be regrouped or dropped; and one bounded step of that. */
bool store_ticks_need_upkeep(const struct store *store);
MUST_USE bool store_tend_ticks(struct store *store, struct error *err);

/* Any thread. */ const char *store_path(const struct store *store);

/* Called on the writer's thread after each commit, with the symbols whose bars changed. `times`
 * has, by symbol id, the range of the added ticks or replaced days. It must not block. */
struct store_observer {
    void (*on_commit)(void *context, const struct symbols *symbols, const struct time_range *times);
    void *context;
};

/* There is one at most; zeroed is none. */
void store_observe(struct store *store, struct store_observer observer);

/* One durable transaction. ERROR_INPUT means that a delivery was refused or stopped. Only after
 * ERROR_STORE can it help to try the same deliveries again. */
MUST_USE bool store_commit(struct store *store, struct delivery *const *deliveries, size_t count,
                           struct error *err);

/* Separate from commits, so that acknowledgements need not wait for it. */
void store_checkpoint(struct store *store);

/* Fails, from then on and in every transaction too, once the database or its log has been deleted
 * or replaced. What was committed to the old files would never be seen. */
MUST_USE bool store_check_files(struct store *store, struct error *err);

/* Whether a commit that changes nothing succeeds. */
bool store_probe(struct store *store);

/* Drops a bounded number of expired bars and ids. Returns the seconds until the next call is due.
 */
int64_t store_sweep(struct store *store);

/* Whether the history of some new interval is still to be built, or the rows that a rebuild left
 * behind are to be dropped; and one bounded step of that. */
bool store_is_building(struct store *store);
MUST_USE bool store_build_history(struct store *store, struct error *err);

/* Stores a daemon's markets and retention. Fails if a rule would change the sessions of stored
 * bars. The rules are those of `config`. */
MUST_USE bool store_adopt(struct store *store, const struct config *config,
                          const struct rules *rules, const struct retention *retention,
                          struct error *err);

/* The last daemon's markets. The caller releases `out`, also after a failure. Any thread. */
MUST_USE bool store_recall_markets(struct store *store, struct daemon_markets *out,
                                   struct error *err);

/* Replaces the rules' zones with the database's copies, before the rules are used. Any thread. */
void store_align_rules(struct store *store, const struct rules *rules);

/* Any thread. The second counts the days that have been replaced since it was opened. */
int64_t store_max_symbols(const struct store *store);
int64_t store_replacements(const struct store *store);

/* A counter that rises whenever a stored symbol may have got other trading days. Any thread. */
int64_t store_market_changes(const struct store *store);

/* The first venue to send a symbol gets its plain name, and later ones are VENUE:SYMBOL. */
enum venue_status { VENUE_UNDECIDED, VENUE_FIRST, VENUE_LATER };

/* With `decide`, a symbol that has no first venue yet gets this one. If none of its ticks is
 * committed, that holds until every `user` that asked has been released. Any thread. */
enum venue_status store_venue_status(struct store *store, struct text symbol, struct text venue,
                                     bool decide, const void *user);
void store_release_venues(struct store *store, const void *user);

/* A counter that rises while the writer makes progress. Any thread. */
int64_t store_progress(const struct store *store);

/* Calls `take` with each stored market. */
void store_list_markets(struct store *store,
                        void (*take)(void *context, const struct market *market), void *context);

/* The grid's step that any symbol could need under these rules, and the step that those of one
 * batch need. Any thread. */
int32_t store_any_step(struct store *store, const struct rules *rules);
int32_t store_batch_step(struct store *store, const struct rules *rules, const struct batch *batch);

/* The market of a symbol's ticks: the rule's, else the stored one, else UTC. It lasts as
 * long as the store and the rules. Any thread. */
const struct market *store_market_of(struct store *store, const struct rules *rules,
                                     struct text symbol);

/* Whether the symbol is deduplicated, and whether any is. Any thread. */
bool store_dedups(struct store *store, struct text symbol);
bool store_dedups_any(const struct store *store);
