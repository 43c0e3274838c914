/* The stored symbols, each with its market and series, kept in memory beside their tables. Only
 * catalog_market_of(), catalog_dedups() and catalog_align_rules() may be called from another thread
 * than the writer's. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "model/rules.h"
#include "model/symbols.h"
#include "store/bars/series.h"
#include "store/ids/id_days.h"

struct stored_market {
    int64_t id; /* 0 if it is not in the database. */
    struct market *market;
};

struct stored_symbol {
    int64_t id;
    const struct market *market;          /* Lasts as long as the catalog. */
    struct series *series[INTERVALS_MAX]; /* Finest first. */
    size_t series_count;
    bool dedup;           /* It has kept trade ids, so later input that has them goes by them. */
    struct id_day id_day; /* The last that was looked up. */
};

struct catalog {
    pthread_mutex_t mutex;
    atomic_bool dedups_any;
    struct symbols names;
    struct stored_symbol *listings; /* By the id in `names`. */
    size_t capacity;
    struct stored_market *markets;
    size_t market_count, market_capacity;
    struct zone **zones; /* One of each name, which all its markets follow. */
    size_t zone_count, zone_capacity;
};

void catalog_init(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* Replaces all with what the database holds: every symbol, or only `symbol` if that is not NULL. */
void catalog_load(struct catalog *catalog, struct sql *sql, const char *symbol);

/* NULL for an unknown symbol. A listing is valid until the next is added. */
struct stored_symbol *catalog_find(const struct catalog *catalog, struct text symbol);
const struct market *catalog_market_of(struct catalog *catalog, struct text symbol);

/* catalog_find(), which fails for an unknown symbol by naming some known ones. */
struct stored_symbol *catalog_require(const struct catalog *catalog, struct sql *sql,
                                      const char *symbol, struct error *err);

/* Gives the rules' markets the catalog's version of their zones, before anyone uses them. */
void catalog_align_rules(struct catalog *catalog, const struct rules *rules);

bool catalog_dedups(struct catalog *catalog, struct text symbol);

void catalog_set_dedup(struct catalog *catalog, struct sql *sql, struct stored_symbol *listing);
struct stored_symbol *catalog_add_symbol(struct catalog *catalog, struct sql *sql,
                                         struct text symbol, const struct market *market);
void catalog_set_market(struct catalog *catalog, struct sql *sql, struct stored_symbol *listing,
                        const struct market *market);

/* The listing must have room, and not have the interval yet. */
struct series *catalog_add_series(struct sql *sql, struct stored_symbol *listing,
                                  struct text symbol, struct interval interval, bool complete);

struct series *stored_symbol_find(const struct stored_symbol *listing, struct interval interval);

/* The series from which an interval's bars are best made, or NULL if none nests in it. */
struct series *stored_symbol_find_finer(const struct stored_symbol *listing,
                                        struct interval interval);
