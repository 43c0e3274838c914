#include "store/repair.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/db/connection.h"
#include "store/db/internal.h"
#include "store/repair/preview.h"
#include "store/repair/swap.h"

struct repair {
    struct store *store, *stage;
    struct sql sql; /* A connection of its own, since it reads for long. */
    struct catalog stored;
    struct repair_preview plan;
    struct notices notices;
    struct swap swap; /* If there is a stage. */
    struct deletion erasure;
    const struct stop *stop;
};

bool repair_create(struct store *store, struct repair **out, struct error *err)
{
    struct repair *repair = *out = memory_new(1, sizeof *repair);
    repair->store = store;
    catalog_init(&repair->stored);
    return database_open_reader(&repair->sql, store->path, err);
}

void repair_destroy(struct repair *repair)
{
    store_destroy(repair->stage);
    sql_close(&repair->sql);
    catalog_release(&repair->stored);
    symbols_release(&repair->plan.symbols);
    free(repair->plan.items);
    notices_truncate(&repair->notices, 0);
    free(repair);
}

static bool load_stored(struct repair *repair, const char *symbol, struct error *err)
{
    catalog_load(&repair->stored, &repair->sql, symbol);
    return sql_check(&repair->sql, err);
}

bool repair_open_stage(struct repair *repair, const struct store_settings *settings,
                       struct store **stage, struct error *err)
{
    bool ok = load_stored(repair, NULL, err) &&
              store_create_scratch(repair->store, &repair->stored, settings, &repair->stage, err);
    *stage = repair->stage;
    return ok;
}

bool repair_plan_replacement(struct repair *repair, const struct rules *rules, struct error *err)
{
    struct store *stage = repair->stage;
    repair->swap =
        (struct swap){&stage->reader, &stage->transaction.catalog, rules, &repair->notices};
    return load_stored(repair, NULL, err) &&
           preview_replacement(&repair->plan, &repair->sql, &repair->stored, &stage->reader,
                               &stage->transaction.catalog, store_max_symbols(stage), err);
}

bool repair_plan_deletion(struct repair *repair, const char *symbol, struct date_range days,
                          bool forgets_symbol, struct error *err)
{
    repair->erasure = (struct deletion){text_of(symbol), days.first, days.last, forgets_symbol};
    const struct stored_symbol *listing =
        load_stored(repair, symbol, err)
            ? catalog_require(&repair->stored, &repair->sql, symbol, err)
            : NULL;
    return listing != NULL &&
           preview_deletion(&repair->plan, &repair->sql, listing, &repair->erasure, err);
}

const struct repair_preview *repair_plan(const struct repair *repair)
{
    return &repair->plan;
}

/* A command may have been interrupted while it waited for the writer, or for SQLite's lock. */
static bool step(struct transaction *transaction, void *context, struct error *err)
{
    struct repair *repair = context;
    if (stop_is_requested(repair->stop)) {
        return error_set(err, ERROR_INPUT, "stopping");
    }
    return repair->stage != NULL ? swap_step(transaction, &repair->swap, err)
                                 : deletion_step(transaction, &repair->erasure, err);
}

bool repair_step(struct repair *repair, const struct stop *stop, struct error *err)
{
    repair->stop = stop;
    return store_transact(repair->store, step, repair, err);
}

bool repair_is_done(const struct repair *repair)
{
    return repair->swap.done || repair->erasure.done;
}

const struct notices *repair_notices(const struct repair *repair)
{
    return &repair->notices;
}
