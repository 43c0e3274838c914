/* The stored symbols, each with its market and series, kept in memory beside their tables. Only
 * catalog_market_of() may be called from another thread than the writer's. */
#pragma once

#include <pthread.h>

#include "core/symbols.h"
#include "store/series.h"

struct stored_market {
    int64_t id; /* 0 if it is not in the database. */
    struct market *market;
};

struct listing {
    int64_t id;
    const struct market *market;          /* Lasts as long as the catalog. */
    struct series *series[INTERVALS_MAX]; /* Finest first. */
    size_t series_count;
};

struct catalog {
    pthread_mutex_t mutex;
    struct symbols names;
    struct listing *listings; /* By the id in `names`. */
    size_t capacity;
    struct stored_market *markets;
    size_t market_count, market_capacity;
};

void catalog_init(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* Replaces all with what the database holds: every symbol, or only `symbol` if that is not NULL. */
void catalog_load(struct catalog *catalog, struct sql *sql, const char *symbol);

/* NULL for an unknown symbol. A listing is valid until the next is added. */
struct listing *catalog_find(struct catalog *catalog, struct text symbol);
const struct market *catalog_market_of(struct catalog *catalog, struct text symbol);

struct listing *catalog_add_symbol(struct catalog *catalog, struct sql *sql, struct text symbol,
                                   const struct market *market);
void catalog_set_market(struct catalog *catalog, struct sql *sql, struct listing *listing,
                        const struct market *market);

/* The listing must have room, and not have the interval yet. */
struct series *catalog_add_series(struct sql *sql, struct listing *listing, struct text symbol,
                                  struct interval interval, bool complete);

struct series *listing_find(const struct listing *listing, struct interval interval);

/* The series from which an interval's bars are best made, or NULL if none nests in it. */
struct series *listing_find_finer(const struct listing *listing, struct interval interval);
