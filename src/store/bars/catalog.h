/* The stored symbols, each with its market and series, kept in memory beside their tables. Only
 * catalog_market_of(), catalog_dedups(), catalog_batch_step() and catalog_align_rules() may be
 * called from another thread than the writer's. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "model/batch.h"
#include "model/rules.h"
#include "model/symbols.h"
#include "store/bars/series.h"
#include "store/bars/stored_markets.h"
#include "store/bars/trade_ids.h"

struct stored_symbol {
    int64_t id;
    struct text name;                     /* Owned, and followed by a NUL. */
    const struct market *market;          /* Lasts as long as the catalog. */
    struct series *series[INTERVALS_MAX]; /* Finest first. */
    size_t series_count;
    _Atomic int32_t step_s; /* Of a grid that serves all its series; STEP_UNKNOWN with none. */
    bool dedup;             /* It has stored trade ids, so later input is deduplicated by id. */
    struct id_day id_day;   /* A cache of the last id_days_find(). */
    int64_t sweep_due_s;    /* Nothing of it expires before then. 0 if that is not known. */
    bool is_changed;        /* It is in the catalog's `changed`. */
};

struct catalog {
    pthread_mutex_t mutex;
    atomic_bool dedups_any;
    _Atomic int32_t step_s; /* Serves every symbol. */
    atomic_llong loads;     /* Rises after each catalog_load(), which may have changed a market. */
    struct symbols names;
    struct stored_symbol *symbols; /* By the id in `names`. */
    size_t capacity;
    struct stored_markets markets;

    /* What the open transaction has done. Symbols from `committed_count` on are new. */
    size_t committed_count;
    uint32_t *changed;
    size_t changed_count, changed_capacity;
};

#define CATALOG_EMPTY ((struct catalog){.mutex = PTHREAD_MUTEX_INITIALIZER})

void catalog_release(struct catalog *catalog);

/* Reloads from the database: every symbol, or only `name` if that is not NULL. */
void catalog_load(struct catalog *catalog, struct sql *sql, const char *name);

/* Call before a transaction changes anything of a stored symbol, its bars included. */
void catalog_note_change(struct catalog *catalog, struct stored_symbol *symbol);

/* One of these follows each transaction. The second reads the changed symbols again, and frees
 * their series. */
void catalog_commit(struct catalog *catalog);
void catalog_roll_back(struct catalog *catalog, struct sql *sql);

/* NULL if the symbol is unknown or `catalog` is NULL. Valid until another symbol is added. */
struct stored_symbol *catalog_find(const struct catalog *catalog, struct text symbol);
const struct market *catalog_market_of(struct catalog *catalog, struct text name);

/* Like catalog_find(), but an unknown symbol is an error that lists some known ones. */
struct stored_symbol *catalog_require(const struct catalog *catalog, struct sql *sql,
                                      const char *name, struct error *err);

/* Gives the rules' markets the catalog's version of their zones, before anyone uses them. */
void catalog_align_rules(struct catalog *catalog, const struct rules *rules);

/* A symbol's id in the database of `sql`, or 0. */
int64_t catalog_read_id(struct sql *sql, struct text symbol);

/* Refuses a new symbol if the `count` existing ones have reached --max-symbols. */
MUST_USE bool catalog_check_limit(int64_t count, int64_t limit, struct text symbol,
                                  struct error *err);

int32_t catalog_batch_step(struct catalog *catalog, const struct rules *rules,
                           const struct batch *batch);
bool catalog_dedups(struct catalog *catalog, struct text symbol);

/* Does nothing if the symbol is deduplicated already. */
void catalog_set_dedup(struct catalog *catalog, struct sql *sql, struct stored_symbol *symbol);
struct stored_symbol *catalog_add_symbol(struct catalog *catalog, struct sql *sql, struct text name,
                                         const struct market *market);
void catalog_set_market(struct catalog *catalog, struct sql *sql, struct stored_symbol *symbol,
                        const struct market *market);

/* The symbol must have room, and not have the interval yet. */
struct series *catalog_add_series(struct catalog *catalog, struct sql *sql,
                                  struct stored_symbol *symbol, struct interval interval,
                                  bool complete);

/* Makes a symbol that is in no catalog and that no reader sees, to be filled and then put in the
 * place of the one with its name. With an `id` of 0 it gets its own, and so has its own trade ids.
 * It borrows the name and the market. Its rows are listed as spare; see spare.h. */
void catalog_make_spare(struct sql *sql, struct text name, const struct market *market, int64_t id,
                        const struct intervals *intervals, struct stored_symbol *out);
void catalog_release_spare(struct stored_symbol *spare);

/* Swaps it with the stored symbol, if there is one. The catalog must then be loaded again. */
void catalog_install_spare(struct catalog *catalog, struct sql *sql,
                           const struct stored_symbol *spare);

struct series *stored_symbol_find(const struct stored_symbol *symbol, struct interval interval);

/* The series from which that one's history is being built, or NULL if it is not, or from ticks. */
struct series *stored_symbol_find_origin(const struct stored_symbol *symbol,
                                         const struct series *series);

/* The series from which an interval's bars are best made, or NULL if none nests in it. */
struct series *stored_symbol_find_finer(const struct stored_symbol *symbol,
                                        struct interval interval);
