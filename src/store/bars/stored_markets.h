/* The catalog's markets and their zones, kept in memory beside their tables. A market is never
 * dropped, since workers may be reading it. The catalog's mutex guards `zones`. */
#pragma once

#include "model/market.h"
#include "store/db/sql.h"

struct stored_market {
    int64_t id; /* 0 if it is not in the database. */
    struct market *market;
};

struct stored_markets {
    struct stored_market *items;
    size_t count, capacity;
    struct zone **zones; /* One of each name, which all its markets follow. */
    size_t zone_count, zone_capacity;
};

void stored_markets_release(struct stored_markets *markets);

/* Takes over `zone`. Returns a copy of the first one that had its name. */
struct zone *stored_markets_align_zone(struct stored_markets *markets, struct zone *zone);

/* If it cannot be read, fails `sql` and returns NULL. */
const struct market *stored_markets_load(struct stored_markets *markets, struct sql *sql,
                                         int64_t id);

/* Writes the market, unless an equal one is stored. */
struct stored_market stored_markets_save(struct stored_markets *markets, struct sql *sql,
                                         const struct market *market);

/* A market is looked up again, or saved again, if it has no id. */
void stored_markets_forget_ids(struct stored_markets *markets, int64_t last_kept_id);
