#include "store/repair/swap.h"

#include "model/date.h"
#include "store/bars/days.h"
#include "store/bars/expiry.h"
#include "store/bars/reshape.h"
#include "store/ids/trade_ids.h"
#include "store/sources/lost_days.h"
#include "store/sources/positions.h"

/* In rows. Live feeds wait for a step, and one day of one symbol is never split. */
#define STEP_COST 32768
#define DAY_COST 16

/* One symbol within one step. */
struct symbol_step {
    struct transaction *transaction;
    struct stored_symbol *listing;
    struct text symbol;
    struct interval base;
    struct period stale[2]; /* The week and the month that have changed, unless they are empty. */
    int64_t *cost;
    const struct swap *swap; /* One of these two is NULL. */
    const struct deletion *erasure;
    int32_t run_date, run_days; /* The latest days in a row that have changed. */
};

static bool rebuild(struct symbol_step *step, struct series *series, struct period period,
                    struct error *err)
{
    struct transaction *transaction = step->transaction;
    const struct series *base = stored_symbol_find(step->listing, step->base);
    bool stays = step->erasure == NULL || !step->erasure->forgets_symbol;
    if (stays && base->expired_s > period.start_s &&
        period.end_s > expiry_floor_s(transaction, series)) {
        return error_set(err, ERROR_INPUT,
                         "the %s bar of %.*s for %s cannot be rebuilt, since its days have expired",
                         interval_name(series->interval).text, TEXT_ARGS(step->symbol),
                         date_format(period.date).text);
    }
    series_delete(&transaction->writer, series, period.start_s, period.start_s + 1);
    series_finish(&transaction->writer);
    struct row sum = {period, days_sum(&transaction->sql, step->listing, step->base, period)};
    struct collision collision = collision_begin(expiry_floor_s(transaction, series));
    bool fits =
        sum.bar.count == 0 || series_put(&transaction->writer, series, &sum, false, &collision);
    series_flush(&transaction->writer);
    return fits ||
           error_set(err, ERROR_INPUT, "a %s bar of %.*s would have a volume past 2^63 units",
                     interval_name(series->interval).text, TEXT_ARGS(step->symbol));
}

/* Rebuilds the week and the month that were changed, once `date` has left them. NULL leaves both.
 */
static bool rebuild_finished_periods(struct symbol_step *step, const int32_t *date,
                                     struct error *err)
{
    const struct market *market = step->listing->market;
    for (size_t i = 0; i < step->listing->series_count; i++) {
        struct series *series = step->listing->series[i];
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
    struct sql *sql = &step->transaction->sql;
    struct symbol_days days = {step->listing, step->symbol, step->run_date,
                               step->run_date + step->run_days - 1};
    if (step->run_days > 0 && step->swap == NULL) {
        lost_days_note_deletion(sql, &days);
    } else if (step->run_days > 0) {
        lost_days_note_replacement(sql, &days, step->swap->source_shift, step->swap->last_source);
    }
    step->run_days = 0;
}

static void extend_run(struct symbol_step *step, const struct stored_day *day)
{
    if (day->date != step->run_date + step->run_days) {
        end_run(step);
        step->run_date = day->date;
    }
    step->run_days = market_date(step->listing->market, day->to_s - 1) - step->run_date + 1;
}

static bool clear_day(struct symbol_step *step, const struct stored_day *day, struct error *err)
{
    struct transaction *transaction = step->transaction;
    if (!rebuild_finished_periods(step, &day->date, err)) {
        return false;
    }
    int64_t before = sqlite3_total_changes64(transaction->sql.db);
    for (size_t i = 0; i < step->listing->series_count; i++) {
        if (step->listing->series[i]->interval.unit <= step->base.unit) {
            series_delete(&transaction->writer, step->listing->series[i], day->from_s, day->to_s);
        }
    }
    if (day->ticks > 0) {
        extend_run(step, day);
    }
    id_days_forget(&transaction->sql, step->listing, day->date);
    struct time_range times = {day->from_s * SECOND_NS, day->to_s * SECOND_NS - 1};
    transaction_note_change(transaction, step->symbol, times);
    if (step->swap != NULL) {
        transaction_note_replacement(transaction, step->symbol, times);
    }
    *step->cost += DAY_COST + sqlite3_total_changes64(transaction->sql.db) - before;
    return true;
}

static void copy_bars(struct symbol_step *step, struct swap *swap, struct series *series,
                      const struct series *staged, const struct stored_day *day)
{
    struct transaction *transaction = step->transaction;
    /* The day is whole, so it may bring back bars that an earlier, shorter retention dropped. */
    struct collision collision = collision_begin(
        retention_horizon_s(&transaction->retention, series->interval, transaction->now_s));
    sqlite3_stmt *selection = rows_select(swap->stage, staged->id, day->from_s, day->to_s);
    for (struct row row; rows_next(swap->stage, selection, &row, NULL); ++*step->cost) {
        if (!series_put(&transaction->writer, series, &row, false, &collision)) {
            sql_fail(&transaction->sql, &(struct error){ERROR_STORE, "a staged bar does not fit"});
        }
    }
    series_flush(&transaction->writer);
    expiry_report(transaction, series, &collision, swap->notices);
}

static void copy_ids(struct symbol_step *step, struct swap *swap,
                     const struct stored_symbol *staged, int32_t date)
{
    struct sql *sql = &step->transaction->sql;
    id_days_extend(sql, step->listing, id_days_read(swap->stage, staged->id, date));
    sqlite3_stmt *selection = trade_ids_select_day(swap->stage, staged->id, date);
    for (struct id_range range; trade_ids_next(swap->stage, selection, &range); ++*step->cost) {
        trade_ids_join(sql, step->listing->id, range);
    }
}

static bool copy_day(struct symbol_step *step, struct swap *swap,
                     const struct stored_symbol *staged, const struct stored_day *day,
                     struct error *err)
{
    copy_ids(step, swap, staged, day->date);
    for (size_t i = 0; i < step->listing->series_count; i++) {
        struct series *series = step->listing->series[i];
        const struct series *source = stored_symbol_find(staged, series->interval);
        if (source == NULL || !market_equal(staged->market, step->listing->market)) {
            return error_set(err, ERROR_INPUT,
                             "the market or the intervals of %.*s have just changed",
                             TEXT_ARGS(step->symbol));
        }
        if (series->interval.unit <= step->base.unit) {
            copy_bars(step, swap, series, source, day);
        }
    }

    return true;
}

/* Days that have only ticks outside the hours are not replaced. Their ids are copied, so that
 * `gaps` does not report them. */
static void join_ids_of_empty_days(struct symbol_step *step, struct swap *swap,
                                   const struct stored_symbol *staged, int32_t last_date)
{
    for (int32_t date = swap->next_date;
         staged->dedup &&
         (date = id_days_next(swap->stage, staged->id, date, last_date)) != INT32_MAX;
         date++) {
        copy_ids(step, swap, staged, date);
    }
}

static struct stored_symbol *open_symbol(struct transaction *transaction, struct swap *swap,
                                         struct text symbol, struct error *err)
{
    const struct stored_symbol *staged = &swap->staged->listings[swap->symbol];
    struct stored_symbol *listing =
        reshape_apply(transaction, symbol, rules_match(swap->rules, symbol), swap->notices, err);
    if (listing != NULL && !swap->symbol_begun) {
        swap->symbol_begun = true;
        swap->next_date = DATE_FIRST;
        venues_save(transaction->venues, &transaction->sql, listing, symbol);
        lost_days_copy_spans(&transaction->sql, swap->stage, staged->id, listing->id,
                             swap->source_shift);
    }
    if (listing != NULL && staged->dedup && !listing->dedup) {
        catalog_set_dedup(&transaction->catalog, &transaction->sql, listing);
    }
    return listing;
}

static bool swap_symbol(struct transaction *transaction, struct swap *swap, int64_t *cost,
                        struct error *err)
{
    const struct stored_symbol *staged = &swap->staged->listings[swap->symbol];
    struct text symbol = symbols_name(&swap->staged->names, swap->symbol);
    struct symbol_step step = {transaction,  open_symbol(transaction, swap, symbol, err),
                               symbol,       days_base(swap->stage, staged),
                               .cost = cost, .swap = swap};
    if (step.listing == NULL) {
        return false;
    }
    for (struct stored_day day; *cost < STEP_COST; swap->next_date = day.date + 1) {
        bool has_day = days_next(swap->stage, staged, step.base, swap->next_date, &day);
        join_ids_of_empty_days(&step, swap, staged, has_day ? day.date - 1 : DATE_LAST);
        if (!has_day) {
            swap->symbol++;
            swap->symbol_begun = false;
            break;
        }
        if (!clear_day(&step, &day, err) || !copy_day(&step, swap, staged, &day, err)) {
            return false;
        }
    }
    end_run(&step);
    return rebuild_finished_periods(&step, NULL, err);
}

bool swap_step(struct transaction *transaction, struct swap *swap, struct error *err)
{
    int64_t cost = 0;
    if (!swap->begun) {
        swap->begun = true;
        swap->source_shift = lost_days_begin_replacing(&transaction->sql, swap->stage);
        swap->last_source = positions_last_id(&transaction->sql);
    }
    while (swap->symbol < swap->staged->names.count && cost < STEP_COST &&
           !transaction->sql.failed) {
        if (!swap_symbol(transaction, swap, &cost, err)) {
            return false;
        }
    }
    swap->done = swap->symbol == swap->staged->names.count;
    if (swap->done) {
        lost_days_end_replacing(&transaction->sql, swap->stage, swap->source_shift);
    }
    return sql_check(swap->stage, err) || error_wrap(err, "read the staged days");
}

/* The next day with bars, or with only the ids of ticks outside the hours. */
static bool next_to_erase(struct symbol_step *step, const struct deletion *erasure,
                          struct stored_day *day)
{
    struct sql *sql = &step->transaction->sql;
    const struct stored_symbol *listing = step->listing;
    bool has_bars = days_next(sql, listing, step->base, erasure->first_date, day) &&
                    day->date <= erasure->last_date;
    int32_t date = id_days_next(sql, listing->id, erasure->first_date,
                                has_bars ? day->date - 1 : erasure->last_date);
    if (date != INT32_MAX) {
        *day = (struct stored_day){date, market_usual_session(listing->market, date).start_s,
                                   market_usual_session(listing->market, date + 1).start_s};
    }
    return has_bars || date != INT32_MAX;
}

/* Ticks that a live feed has added since the first step go too. */
static void forget_symbol(struct transaction *transaction, struct stored_symbol *listing,
                          struct text symbol)
{
    struct sql *sql = &transaction->sql;
    for (size_t i = 0; i < listing->series_count; i++) {
        series_delete(&transaction->writer, listing->series[i], INT64_MIN, INT64_MAX);
    }
    for (int32_t day = DATE_FIRST;
         (day = id_days_next(sql, listing->id, day, DATE_LAST)) != INT32_MAX;) {
        id_days_forget(sql, listing, day);
    }
    sql_run(sql, "DELETE FROM store_spans WHERE symbol = ?", "i", listing->id);
    sql_run(sql, "DELETE FROM store_series WHERE symbol = ?", "t", symbol);
    sql_run(sql, "DELETE FROM store_symbols WHERE id = ?", "i", listing->id);
    series_finish(&transaction->writer);
    series_forget(&transaction->writer);
    venues_forget(transaction->venues, symbol);
    catalog_load(&transaction->catalog, sql, NULL);
}

bool deletion_step(struct transaction *transaction, struct deletion *erasure, struct error *err)
{
    int64_t cost = 0;
    struct symbol_step step = {
        transaction,     catalog_find(&transaction->catalog, erasure->symbol),
        erasure->symbol, erasure->base,
        .cost = &cost,   .erasure = erasure};
    if (step.listing == NULL) {
        erasure->done = true;
        return true;
    }
    if (!erasure->begun) {
        erasure->begun = true;
        step.base = erasure->base = days_base(&transaction->sql, step.listing);
    }
    for (struct stored_day day; cost < STEP_COST; erasure->first_date = day.date + 1) {
        erasure->done = !next_to_erase(&step, erasure, &day);
        if (erasure->done) {
            break;
        }
        if (!clear_day(&step, &day, err)) {
            return false;
        }
    }
    end_run(&step);
    if (erasure->done && erasure->forgets_symbol) {
        forget_symbol(transaction, step.listing, step.symbol);
        return true;
    }
    return rebuild_finished_periods(&step, NULL, err);
}
