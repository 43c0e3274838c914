#include "store/repair/swap.h"

#include "base/memory.h"
#include "model/date.h"
#include "store/bars/build.h"
#include "store/bars/days.h"
#include "store/bars/expiry.h"
#include "store/bars/reshape.h"
#include "store/bars/totals.h"
#include "store/bars/trade_ids.h"
#include "store/sources/lost_days.h"
#include "store/sources/spans.h"

/* In rows. Live feeds wait for a step, and one day of one symbol is never split. */
#define STEP_COST 32768
#define DAY_COST 16

/* One symbol within one step. */
struct symbol_step {
    struct store *store;
    struct stored_symbol *symbol;
    struct interval base;
    struct period stale[2]; /* The week and the month that have changed, unless they are empty. */
    int64_t *cost;
    struct swap *swap; /* NULL for a deletion, as is `staged`. */
    const struct stored_symbol *staged;
    bool forgets_symbol;
    int32_t run_date, run_days; /* The latest days in a row that have changed. */
};

static bool rebuild(struct symbol_step *step, struct series *series, struct period period,
                    struct error *err)
{
    struct store *store = step->store;
    struct series *base = stored_symbol_find(step->symbol, step->base);
    if (!step->forgets_symbol && base->expired_s > period.start_s &&
        period.end_s > expiry_floor_s(store, series)) {
        return error_set(err, ERROR_INPUT,
                         "the %s bar of %.*s for %s cannot be rebuilt, since its days have expired",
                         interval_name(series->interval).text, TEXT_ARGS(step->symbol->name),
                         date_format(period.date).text);
    }
    if (base != NULL && !history_build_period(store, step->symbol, base, period, err)) {
        return false;
    }
    series_delete(&store->writer, series, period.start_s, period.start_s + 1);
    series_finish(&store->writer);
    struct row sum = {period, days_sum(&store->sql, step->symbol, step->base, period)};
    struct collision collision = collision_begin(expiry_floor_s(store, series));
    bool fits = sum.bar.count == 0 || series_put(&store->writer, series, &sum, false, &collision);
    series_flush(&store->writer);
    return fits ||
           error_set(err, ERROR_INPUT, "a %s bar of %.*s would have a volume past 2^63 units",
                     interval_name(series->interval).text, TEXT_ARGS(step->symbol->name));
}

/* Rebuilds the changed week and month if `date` is past them, or if it is NULL. */
static bool rebuild_finished_periods(struct symbol_step *step, const int32_t *date,
                                     struct error *err)
{
    const struct market *market = step->symbol->market;
    for (size_t i = 0; i < step->symbol->series_count; i++) {
        struct series *series = step->symbol->series[i];
        if (series->interval.unit <= step->base.unit) {
            continue;
        }
        struct period *stale = &step->stale[series->interval.unit - UNIT_WEEK];
        struct period next =
            date == NULL ? (struct period){0}
                         : market_bar(market, series->interval, &(struct period){.date = *date}, 0);
        if (stale->end_s != next.end_s && stale->end_s != stale->start_s &&
            !rebuild(step, series, *stale, err)) {
            return false;
        }
        *stale = next;
    }
    return true;
}

static void end_run(struct symbol_step *step)
{
    struct date_range days = {step->run_date, step->run_date + step->run_days - 1};
    if (step->run_days > 0) {
        lost_days_note(&step->store->sql, step->symbol, days,
                       step->swap == NULL ? NULL : &step->swap->sources);
    }
    step->run_days = 0;
}

static void extend_run(struct symbol_step *step, const struct stored_day *day)
{
    if (day->date != step->run_date + step->run_days) {
        end_run(step);
        step->run_date = day->date;
    }
    step->run_days = market_date(step->symbol->market, day->to_s - 1) - step->run_date + 1;
}

static struct date_range dates_of(const struct symbol_step *step, const struct stored_day *day)
{
    return (struct date_range){day->date,
                               MAX(day->date, market_date(step->symbol->market, day->to_s - 1))};
}

static bool clear_day(struct symbol_step *step, const struct stored_day *day, struct error *err)
{
    struct store *store = step->store;
    if (!rebuild_finished_periods(step, &day->date, err)) {
        return false;
    }
    int64_t before = sqlite3_total_changes64(store->sql.db);
    for (size_t i = 0; i < step->symbol->series_count; i++) {
        if (step->symbol->series[i]->interval.unit <= step->base.unit) {
            series_delete(&store->writer, step->symbol->series[i], day->from_s, day->to_s);
        }
    }
    if (day->ticks > 0) {
        extend_run(step, day);
    }
    id_days_forget(&store->sql, step->symbol, day->date);
    totals_forget(&store->sql, step->symbol->name, dates_of(step, day));
    struct time_range times = {day->from_s * SECOND_NS, day->to_s * SECOND_NS - 1};
    store_note_change(store, step->symbol->name, times);
    if (step->swap != NULL) {
        store_note_replacement(store, step->symbol->name, times);
    }
    *step->cost += DAY_COST + sqlite3_total_changes64(store->sql.db) - before;
    return true;
}

static void copy_bars(struct symbol_step *step, struct series *series, const struct series *staged,
                      const struct stored_day *day)
{
    struct store *store = step->store;
    /* The day is whole, so it may bring back bars that an earlier, shorter retention dropped. */
    struct collision collision =
        collision_begin(retention_horizon_s(&store->retention, series->interval, store->now_s));
    sqlite3_stmt *selection = rows_select(step->swap->stage, staged->id, day->from_s, day->to_s);
    for (struct row row; rows_next(step->swap->stage, selection, &row, NULL); ++*step->cost) {
        if (!series_put(&store->writer, series, &row, false, &collision)) {
            sql_fail(&store->sql, &(struct error){ERROR_STORE, "a staged bar does not fit"});
        }
    }
    series_flush(&store->writer);
    expiry_report(store, series, &collision, step->swap->notices);
}

static void copy_ids(struct symbol_step *step, int32_t date)
{
    struct sql *sql = &step->store->sql;
    id_days_extend(sql, step->symbol, id_days_read(step->swap->stage, step->staged->id, date));
    sqlite3_stmt *selection = trade_ids_select_day(step->swap->stage, step->staged->id, date);
    for (struct id_range range; trade_ids_next(step->swap->stage, selection, &range);
         ++*step->cost) {
        trade_ids_join(sql, step->symbol->id, range);
    }
}

static bool copy_day(struct symbol_step *step, const struct stored_day *day, struct error *err)
{
    copy_ids(step, day->date);
    struct time_range times = {day->from_s * SECOND_NS, day->to_s * SECOND_NS - 1};
    if (!record_take_staged(&step->store->sql, &step->store->corrected, step->swap->stage,
                            step->symbol->name, times, err)) {
        return false;
    }
    totals_copy(&step->store->sql, step->swap->stage, step->symbol->name, dates_of(step, day));
    for (size_t i = 0; i < step->symbol->series_count; i++) {
        struct series *series = step->symbol->series[i];
        const struct series *source = stored_symbol_find(step->staged, series->interval);
        if (source == NULL || !market_equal(step->staged->market, step->symbol->market)) {
            return error_set(err, ERROR_INPUT,
                             "the market or the intervals of %.*s have just changed",
                             TEXT_ARGS(step->symbol->name));
        }
        if (series->interval.unit <= step->base.unit) {
            copy_bars(step, series, source, day);
        }
    }

    return true;
}

/* Days that have only ticks outside the hours are not replaced. Their ids are copied, so that
 * `gaps` does not report them. */
static void join_ids_of_empty_days(struct symbol_step *step, int32_t last_date)
{
    for (int32_t date = step->swap->next_date;
         step->staged->dedup && id_days_next(step->swap->stage, step->staged->id, &date, last_date);
         date++) {
        copy_ids(step, date);
    }
}

static struct stored_symbol *open_symbol(struct store *store, struct swap *swap,
                                         const struct stored_symbol *staged, struct error *err)
{
    struct stored_symbol *symbol = reshape_apply(
        store, staged->name, rules_match(swap->rules, staged->name), swap->notices, err);
    if (symbol != NULL && !swap->symbol_begun) {
        swap->symbol_begun = true;
        swap->next_date = DATE_FIRST;
        venues_save(store->venues, &store->sql, symbol);
        spans_copy_symbol(&store->sql, symbol->id, swap->stage, staged->id,
                          swap->sources.id_offset);
    }
    if (symbol != NULL && staged->dedup) {
        catalog_set_dedup(&store->catalog, &store->sql, symbol);
    }
    return symbol;
}

static bool swap_symbol(struct store *store, struct swap *swap, int64_t *cost, struct error *err)
{
    const struct stored_symbol *staged = &swap->staged->symbols[swap->symbol];
    struct symbol_step step = {store,
                               open_symbol(store, swap, staged, err),
                               days_base(swap->stage, staged),
                               .cost = cost,
                               .swap = swap,
                               .staged = staged};
    if (step.symbol == NULL) {
        return false;
    }
    for (struct stored_day day; *cost < STEP_COST; swap->next_date = day.date + 1) {
        bool has_day = days_next(swap->stage, staged, step.base, swap->next_date, &day);
        join_ids_of_empty_days(&step, has_day ? day.date - 1 : DATE_LAST);
        if (!has_day) {
            swap->symbol++;
            swap->symbol_begun = false;
            break;
        }
        if (!clear_day(&step, &day, err) || !copy_day(&step, &day, err)) {
            return false;
        }
    }
    end_run(&step);
    return rebuild_finished_periods(&step, NULL, err);
}

bool swap_step(struct store *store, struct swap *swap, struct error *err)
{
    int64_t cost = 0;
    if (!swap->begun) {
        swap->begun = true;
        swap->sources = lost_days_begin_replacing(&store->sql, swap->stage);
    }
    while (swap->symbol < swap->staged->names.count && cost < STEP_COST && !store->sql.failed) {
        if (!swap_symbol(store, swap, &cost, err)) {
            return false;
        }
    }
    swap->done = swap->symbol == swap->staged->names.count;
    if (swap->done) {
        lost_days_end_replacing(&store->sql, swap->sources);
    }
    return sql_check(swap->stage, err) || error_wrap(err, "read the staged days");
}

/* The next day with bars, or with only the ids of ticks outside the hours. */
static bool next_to_delete(struct symbol_step *step, const struct deletion *deletion,
                           struct stored_day *day)
{
    struct sql *sql = &step->store->sql;
    const struct stored_symbol *symbol = step->symbol;
    bool has_bars = days_next(sql, symbol, step->base, deletion->first_date, day) &&
                    day->date <= deletion->last_date;
    int32_t date = deletion->first_date;
    bool has_ids =
        id_days_next(sql, symbol->id, &date, has_bars ? day->date - 1 : deletion->last_date);
    if (has_ids) {
        *day = (struct stored_day){date, market_usual_session(symbol->market, date).start_s,
                                   market_usual_session(symbol->market, date + 1).start_s};
    }
    return has_bars || has_ids;
}

/* Also deletes ticks that a live feed has added since the first step. */
static void forget_symbol(struct store *store, struct stored_symbol *symbol)
{
    struct sql *sql = &store->sql;
    for (size_t i = 0; i < symbol->series_count; i++) {
        series_delete(&store->writer, symbol->series[i], INT64_MIN, INT64_MAX);
    }
    for (int32_t day = DATE_FIRST; id_days_next(sql, symbol->id, &day, DATE_LAST);) {
        id_days_forget(sql, symbol, day);
    }
    totals_forget(sql, symbol->name, (struct date_range){DATE_FIRST, DATE_LAST});
    spans_forget_symbol(sql, symbol->id);
    sql_run(sql, "DELETE FROM store_series WHERE symbol = ?", "t", symbol->name);
    sql_run(sql, "DELETE FROM store_symbols WHERE id = ?", "i", symbol->id);
    series_finish(&store->writer);
    venues_forget(store->venues, symbol->name);
    store_load(store);
}

bool deletion_step(struct store *store, struct deletion *deletion, struct error *err)
{
    int64_t cost = 0;
    struct symbol_step step = {store, catalog_find(&store->catalog, deletion->symbol),
                               deletion->base, .cost = &cost,
                               .forgets_symbol = deletion->forgets_symbol};
    if (step.symbol == NULL) {
        deletion->done = true;
        return true;
    }
    catalog_note_change(&store->catalog, step.symbol);
    if (deletion->base.count == 0) {
        step.base = deletion->base = days_base(&store->sql, step.symbol);
    }
    for (struct stored_day day; cost < STEP_COST; deletion->first_date = day.date + 1) {
        deletion->done = !next_to_delete(&step, deletion, &day);
        if (deletion->done) {
            break;
        }
        if (!clear_day(&step, &day, err)) {
            return false;
        }
    }
    end_run(&step);
    if (deletion->done && deletion->forgets_symbol) {
        forget_symbol(store, step.symbol);
        return true;
    }
    return rebuild_finished_periods(&step, NULL, err);
}
