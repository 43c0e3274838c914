/* A store with sources that commit trades to it directly, and assertions on the stored bars. */
#pragma once

#include "store/known.h"
#include "store/query.h"

#define DB_PATH "candled.db"
#define SENDERS_MAX 8
#define LINE_BYTES 10 /* What each line adds to a source's position. */

#define MINUTE INT64_C(60)
#define HOUR INT64_C(3600)
#define MONDAY INT64_C(1736121600) /* 2025-01-06T00:00:00Z */
#define TUESDAY (MONDAY + 24 * HOUR)
#define WEDNESDAY (MONDAY + 48 * HOUR)

struct trade {
    int64_t time_s;
    double price;
    uint64_t size;
    int64_t id;         /* 0 for none. */
    const char *symbol; /* NULL for "X". */
    enum side side;
    enum id_kind id_kind;
    int64_t venue;
};

struct trades {
    const struct trade *items;
    size_t count;
};

#define TRADES(...)                                                                                \
    ((struct trades){(struct trade[]){__VA_ARGS__},                                                \
                     sizeof((struct trade[]){__VA_ARGS__}) / sizeof(struct trade)})

/* A test may change the source, the rule and the batch before it commits. With
 * `source.keeps_ticks`, a sender of any kind keeps its ticks. */
struct sender {
    struct store *store;
    struct source source;
    struct rule rule; /* Its market is destroyed with the sender. */
    struct rules rules;
    struct batch batch;
    struct trades trades;
    int64_t rank;
    struct delivery delivery; /* The last, with what the store filled in. */
    struct position position;
    struct notices notices;
    struct error err;
};

struct fixture {
    struct store *store;
    struct sender senders[SENDERS_MAX];
    size_t sender_count;
};

extern const struct store_settings default_store_settings;

struct fixture *fixture_open(const char *path);
void fixture_close(struct fixture *fixture);

/* It lasts as long as the fixture. Its key is a hash of its name. */
struct sender *add_sender(struct fixture *fixture, enum source_kind kind, const char *name);
struct sender *add_file(struct fixture *fixture, const char *name);
struct sender *add_connection(struct fixture *fixture);

void set_intervals(struct sender *sender, const char *intervals);

/* As a daemon would, with rules such as "1m:1d 1h:1d". */
void set_retention(struct fixture *fixture, const char *rules);
void sweep_all(struct fixture *fixture);

/* Adds the trades to the sender's batch, and makes its delivery. */
struct delivery *prepare(struct sender *sender, struct trades trades);

/* Each empties the batch. A refusal must be of the input, and mention `reason`. */
bool try_commit(struct sender *sender, struct trades trades);
void commit(struct sender *sender, struct trades trades);
void assert_refused(struct sender *sender, struct trades trades, const char *reason);

bool has_notice(const struct notices *notices, enum notice_kind kind);

/* The one source of that kind and name. The caller releases it. */
struct known_sources find_source(struct fixture *fixture, enum source_kind kind, const char *name);

/* Of DB_PATH. The caller destroys it. */
struct query *query_of(const char *symbol);
struct bars_wanted all_bars(const char *interval);

/* Of DB_PATH. A bar is "2025-01-06 00:00 OPEN HIGH LOW CLOSE VOLUME COUNT\n", starting in UTC. */
void assert_wanted_bars(const char *symbol, struct bars_wanted wanted, const char *expected);
void assert_bars(const char *symbol, const char *interval, const char *expected);
void assert_unknown(const char *symbol);

/* Of DB_PATH. A tick is "SECONDS PRICE SIZE\n", counting from MONDAY. */
void assert_ticks(const char *symbol, const char *expected);

/* Which ids from 1 to 100 would be duplicates in a trade `like` this one, such as "1-3 7-7". The
 * symbol must have UTC days. */
void assert_ids(struct fixture *fixture, struct trade like, const char *expected);
