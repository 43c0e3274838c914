#include "store/repair.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "store/bars/days.h"
#include "store/bars/reshape.h"
#include "store/db/connection.h"
#include "store/db/internal.h"
#include "store/repair/swap.h"
#include "store/sources/spans.h"

struct repair {
    struct store *store, *stage;
    struct sql sql; /* A connection of its own, since it reads for long. */
    struct catalog stored;
    struct repair_preview plan;
    struct notices notices;
    struct swap swap; /* If there is a stage. */
    struct deletion deletion;
};

bool repair_create(struct store *store, struct repair **out, struct error *err)
{
    struct repair *repair = *out = memory_new(1, sizeof *repair);
    repair->store = store;
    repair->stored = CATALOG_EMPTY;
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

static void count_day(struct repair_preview *plan, struct text symbol, int32_t date,
                      int64_t stored_ticks, int64_t new_ticks)
{
    size_t known = plan->symbols.count;
    uint32_t id = symbols_intern(&plan->symbols, symbol);
    if (id == known) {
        RESERVE(plan->items, plan->capacity, known + 1);
        plan->items[id] = (struct previewed_symbol){.first_date = date};
    }
    struct previewed_symbol *item = &plan->items[id];
    item->days++;
    item->new_days += stored_ticks == 0;
    item->last_date = date;
    item->stored_ticks += stored_ticks;
    item->new_ticks += new_ticks;
}

/* Counts a day that needs --force, and gives the error to fill in. Only the first is kept. */
#define NEEDS_FORCE(plan)                                                                          \
    ((plan)->days_needing_force++ == 0 ? &(plan)->force_reason : &(struct error){0})

static bool require_force_if_open(struct repair_preview *plan, const struct stored_symbol *symbol,
                                  int32_t date)
{
    struct period session;
    bool is_open = market_session(symbol->market, date, &session) &&
                   session.end_s * SECOND_NS > clock_wall_ns();
    if (is_open) {
        error_set(NEEDS_FORCE(plan), ERROR_INPUT,
                  "the session of %.*s on %s is still open, and live ticks would be lost",
                  TEXT_ARGS(symbol->name), date_format(date).text);
    }
    return is_open;
}

static bool has_ohlc_records(struct sql *sql, const struct stored_symbol *symbol,
                             const struct stored_day *day)
{
    struct file_spans spans = spans_find(
        sql, symbol->id, (struct time_range){day->from_s * SECOND_NS, day->to_s * SECOND_NS - 1});
    bool found = false;
    for (size_t i = 0; i < spans.count; i++) {
        found |= spans.items[i].record_s > 0;
    }
    free(spans.items);
    return found;
}

/* An OHLC record may count every fill, where the trades that replace it join fills. The volumes
 * then show better than the counts whether the trades are the whole day's. */
static bool has_volume_of_records(struct repair *repair, const struct stored_symbol *stored,
                                  const struct stored_symbol *staged, struct interval base,
                                  const struct stored_day *day)
{
    struct sql *stage = &repair->stage->reader;
    struct period period = {day->from_s, day->to_s};
    if (!has_ohlc_records(&repair->sql, stored, day) || has_ohlc_records(stage, staged, day)) {
        return false;
    }
    double volume = volume_to_double(days_sum(&repair->sql, stored, base, period).volume);
    return volume > 0 &&
           volume_to_double(days_sum(stage, staged, base, period).volume) * 2 >= volume;
}

static bool preview_symbol(struct repair *repair, const struct stored_symbol *stored,
                           const struct stored_symbol *staged, struct error *err)
{
    struct repair_preview *plan = &repair->plan;
    struct sql *sql = &repair->sql;
    struct sql *stage = &repair->stage->reader;
    struct text symbol = staged->name;
    struct interval base = days_base(stage, staged);
    for (struct stored_day day = {DATE_FIRST - 1};
         days_next(stage, staged, base, day.date + 1, &day);) {
        if (stored != NULL && !days_check_sums(sql, stored, base, day.date, err)) {
            return false;
        }
        int64_t ticks = stored == NULL ? 0 : days_ticks(sql, stored, base, &day);
        count_day(plan, symbol, day.date, ticks, day.ticks);
        if (require_force_if_open(plan, staged, day.date)) {
            continue;
        }
        if (stored != NULL && day.ticks * 2 < ticks &&
            !has_volume_of_records(repair, stored, staged, base, &day)) {
            error_set(NEEDS_FORCE(plan), ERROR_INPUT,
                      "%.*s has %" PRId64 " ticks on %s, and the input only %" PRId64
                      ", so it may hold just a part of that day",
                      TEXT_ARGS(symbol), ticks, date_format(day.date).text, day.ticks);
        } else if (stored != NULL && id_days_read(sql, stored->id, day.date).keeps_ids &&
                   !id_days_read(stage, staged->id, day.date).keeps_ids) {
            error_set(NEEDS_FORCE(plan), ERROR_INPUT,
                      "%.*s is deduplicated, and the input has no ids for %s, so later copies of "
                      "that day's trades could not be told",
                      TEXT_ARGS(symbol), date_format(day.date).text);
        }
    }
    return true;
}

bool repair_plan_replacement(struct repair *repair, const struct rules *rules, struct error *err)
{
    struct store *stage = repair->stage;
    repair->swap = (struct swap){&stage->reader, &stage->catalog, rules, &repair->notices};
    bool ok = load_stored(repair, NULL, err);
    int64_t symbols = (int64_t)repair->stored.names.count;
    for (uint32_t id = 0; ok && id < stage->catalog.names.count; id++) {
        const struct stored_symbol *staged = &stage->catalog.symbols[id];
        const struct stored_symbol *stored = catalog_find(&repair->stored, staged->name);
        ok = stored != NULL ? reshape_check_market(&repair->sql, stored, staged->market, err)
                            : catalog_check_limit(symbols++, stage->max_symbols, staged->name, err);
        ok = ok && preview_symbol(repair, stored, staged, err);
    }
    return sql_check(&repair->sql, err) && sql_check(&stage->reader, err) && ok;
}

bool repair_plan_deletion(struct repair *repair, const char *name, struct date_range days,
                          bool forgets_symbol, struct error *err)
{
    struct sql *sql = &repair->sql;
    repair->deletion = (struct deletion){text_of(name), days.first, days.last, forgets_symbol};
    const struct stored_symbol *symbol =
        load_stored(repair, name, err) ? catalog_require(&repair->stored, sql, name, err) : NULL;
    if (symbol == NULL) {
        return false;
    }
    struct interval base = days_base(sql, symbol);
    bool ok = true;
    for (struct stored_day day = {days.first - 1};
         ok && days_next(sql, symbol, base, day.date + 1, &day) && day.date <= days.last;) {
        count_day(&repair->plan, symbol->name, day.date, day.ticks, 0);
        require_force_if_open(&repair->plan, symbol, day.date);
        ok = forgets_symbol || days_check_sums(sql, symbol, base, day.date, err);
    }
    return sql_check(sql, err) && ok;
}

const struct repair_preview *repair_plan(const struct repair *repair)
{
    return &repair->plan;
}

bool repair_step(struct repair *repair, const struct stop *stop, struct error *err)
{
    if (!store_begin_writing(repair->store, err)) {
        return false;
    }
    /* A command may have been interrupted while it waited for the writer, or for SQLite's lock. */
    bool ok = (!stop_is_requested(stop) || error_set(err, ERROR_INPUT, "stopping")) &&
              (repair->stage != NULL ? swap_step(repair->store, &repair->swap, err)
                                     : deletion_step(repair->store, &repair->deletion, err));
    return store_end_writing(repair->store, ok, err);
}

bool repair_is_done(const struct repair *repair)
{
    return repair->swap.done || repair->deletion.done;
}

const struct notices *repair_notices(const struct repair *repair)
{
    return &repair->notices;
}
