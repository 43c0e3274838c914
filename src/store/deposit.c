#include "store/deposit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "store/expiry.h"
#include "store/ledger.h"
#include "store/overlap.h"
#include "store/reshape.h"
#include "store/rollup.h"
#include "store/seen.h"

/* A live feed that brings more bars of a series than this at once is catching up, and only its
 * newest can still change. */
#define LIVE_BARS_MAX 4

/* One symbol's partial bars, in order of time. */
struct run {
    struct bar *bars;
    size_t count, capacity;
    int64_t ticks;
};

/* They lie far apart among those of other symbols, and each interval will walk them again. */
static void gather(struct run *run, const struct partials *partials, const uint32_t *order,
                   size_t count)
{
    RESERVE(run->bars, run->capacity, count);
    run->count = count;
    run->ticks = 0;
    for (size_t i = 0; i < count; i++) {
        partials_prefetch(&partials->items[order[MIN(i + 8, count - 1)]]);
        run->bars[i] = partials->items[order[i]].bar;
        run->ticks += run->bars[i].count;
    }
}

static void survey(struct delivery *delivery, struct run run, struct arrival *arrival)
{
    struct period session = {0};
    bool has_zero = false;
    bool has_positive = false;
    bool has_negative = false;
    for (size_t i = 0; i < run.count; i++) {
        const struct bar *bar = &run.bars[i];
        if (!market_locate(arrival->listing->market, bar->first_ns, &session)) {
            delivery->counts.of[VERDICT_ACCEPTED] -= bar->count;
            delivery->counts.of[VERDICT_OUTSIDE] += bar->count;
            continue;
        }
        time_range_widen(&arrival->times, bar->first_ns, bar->last_ns);
        delivery->first_date = MIN(delivery->first_date, session.date);
        delivery->last_date = MAX(delivery->last_date, session.date);
        has_zero |= bar->low == 0;
        has_positive |= bar->high > 0;
        has_negative |= bar->low < 0;
    }
    if (has_zero && has_positive && !has_negative) {
        notices_add(delivery->notices, NOTICE_ZERO_PRICE, "",
                    "%.*s has a price of zero among positive ones, which is now the low of its "
                    "bars; --positive rejects such records",
                    TEXT_ARGS(arrival->symbol));
    }
}

/* A record that begins in a session's last bar may claim more time than the session has left. */
static bool straddles(const struct source *source, const struct market *market,
                      const struct row *row)
{
    struct period session = {0};
    if (source->span.count == 0 || !market_locate(market, row->bar.last_ns, &session)) {
        return false;
    }
    bool has_break = market->close_s - market->open_s < DAY_S;
    if (interval_is_intraday(source->span)) {
        return row->bar.last_ns + interval_seconds(source->span) * SECOND_NS >
                   row->period.end_s * SECOND_NS &&
               !(has_break && row->period.end_s == session.end_s);
    }
    if (source->span.unit == UNIT_DAY) {
        return row->bar.last_ns != session.start_s * SECOND_NS && !has_break;
    }
    return market_bar(market, source->span, &session, 0).end_s > row->period.end_s;
}

static bool put(struct series_writer *writer, struct delivery *delivery, struct arrival *arrival,
                size_t which, const struct row *row, bool is_recent, struct error *err)
{
    const struct source *source = delivery->source;
    struct series *series = arrival->listing->series[which];
    if (straddles(source, arrival->listing->market, row)) {
        notices_add(delivery->notices, NOTICE_STRADDLE, "",
                    "records of %s straddle the edges of %s bars, and are placed by their start; "
                    "check --zone, --hours and --stamped",
                    interval_name(source->span).text, interval_name(series->interval).text);
    }
    return series_put(writer, series, row, is_recent && (source_is_live(source) || source->growing),
                      &arrival->collisions[which]) ||
           error_set(err, ERROR_INPUT, "the volume of %.*s in the %s bar of %s passes 2^63 units",
                     TEXT_ARGS(arrival->symbol), interval_name(series->interval).text,
                     date_format_time(row->period.start_s, ' ').text);
}

static bool roll_up(struct series_writer *writer, struct delivery *delivery, struct run run,
                    struct arrival *arrival, size_t which, struct error *err)
{
    struct rollup rollup =
        rollup_begin(arrival->listing->market, arrival->listing->series[which]->interval);
    struct row row;
    for (size_t i = 0; i < run.count; i++) {
        if (rollup_add(&rollup, &run.bars[i], &row) == ROLLUP_FINISHED &&
            !put(writer, delivery, arrival, which, &row, run.count <= LIVE_BARS_MAX, err)) {
            return false;
        }
    }
    return !rollup_end(&rollup, &row) || put(writer, delivery, arrival, which, &row, true, err);
}

static bool deposit_symbol(struct tables *tables, struct delivery *delivery, struct run run,
                           struct arrival *arrival, struct error *err)
{
    const struct listing *listing = arrival->listing;
    struct interval span = delivery->source->span;
    struct interval coarsest = listing->series[listing->series_count - 1]->interval;
    if (interval_seconds(coarsest) < interval_seconds(span)) {
        return error_set(err, ERROR_INPUT,
                         "records of %s are longer than every interval of %.*s: add one with "
                         "--intervals, or correct their length with --span",
                         interval_name(span).text, TEXT_ARGS(arrival->symbol));
    }
    survey(delivery, run, arrival);
    for (size_t i = 0; i < listing->series_count; i++) {
        struct interval interval = listing->series[i]->interval;
        arrival->collisions[i] = collision_begin(expiry_floor_s(tables, listing->series[i]));
        if (interval_seconds(interval) < interval_seconds(span)) {
            notices_add(delivery->notices, NOTICE_SKIPPED_INTERVAL, interval_name(interval).text,
                        "records of %s make no %s bars", interval_name(span).text,
                        interval_name(interval).text);
        } else if (!roll_up(&tables->writer, delivery, run, arrival, i, err)) {
            return false;
        }
        expiry_report(tables, listing->series[i], &arrival->collisions[i], delivery->notices);
    }
    tables_note_change(tables, arrival->symbol, arrival->times);
    delivery->last_ns = MAX(delivery->last_ns, arrival->times.to_ns);
    return overlap_check(&tables->sql, delivery, arrival, err);
}

/* A new symbol that is all outside gets no market, so that a mistaken one is not remembered. */
static bool is_all_outside(struct delivery *delivery, struct run run, const struct market *market)
{
    struct period session = {0};

    for (size_t i = 0; i < run.count; i++) {
        if (market_locate(market, run.bars[i].first_ns, &session)) {
            return false;
        }
    }
    delivery->counts.of[VERDICT_ACCEPTED] -= run.ticks;
    delivery->counts.of[VERDICT_OUTSIDE] += run.ticks;
    return true;
}

/* A live feed loses only the ticks of the symbol that is too many. A file can be imported again. */
static bool refuse_symbol(struct tables *tables, struct delivery *delivery, struct run run,
                          struct text symbol, struct error *err)
{
    struct reject reject = {.line = delivery->batch->lines};

    snprintf(reject.reason, sizeof reject.reason,
             "the symbol %.*s would pass --max-symbols %" PRId64, TEXT_ARGS(symbol),
             tables->max_symbols);
    if (!source_is_live(delivery->source)) {
        return error_set(err, ERROR_INPUT, "%s", reject.reason);
    }
    snprintf(reject.text, sizeof reject.text, "%" PRId64 " ticks, up to this line", run.ticks);
    ledger_keep_rejects(&tables->sql, delivery, &reject, 1, tables->now_s);
    notices_add(delivery->notices, NOTICE_LAYOUT, "--max-symbols", "%s, so its ticks are rejected",
                reject.reason);
    delivery->counts.of[VERDICT_ACCEPTED] -= run.ticks;
    delivery->counts.of[VERDICT_REJECTED] += run.ticks;
    return true;
}

static bool deposit_run(struct tables *tables, struct delivery *delivery, struct run run,
                        struct text symbol, struct error *err)
{
    struct catalog *catalog = &tables->catalog;

    const struct rule *rule = rules_match(delivery->source->rules, symbol);
    if (catalog_find(catalog, symbol) == NULL) {
        if (is_all_outside(delivery, run,
                           rule->market != NULL ? rule->market
                                                : tables_first_market(tables, symbol))) {
            return true;
        }
        if ((int64_t)catalog->names.count >= tables->max_symbols) {
            return refuse_symbol(tables, delivery, run, symbol, err);
        }
    }
    struct listing *listing = reshape_apply(tables, symbol, rule, delivery->notices, err);
    if (listing == NULL || run.count == 0) {
        return listing != NULL;
    }
    struct ids ids = ids_of_symbol(&delivery->batch->ids, ids_key(symbol));
    struct arrival arrival = {symbol, listing, NO_TIMES, .has_ids = ids.count > 0};
    return seen_deposit(tables, listing, symbol, &ids, run.ticks, err) &&
           deposit_symbol(tables, delivery, run, &arrival, err);
}

bool deposit_bars(struct tables *tables, struct delivery *delivery, struct error *err)
{
    const struct partials *partials = &delivery->batch->partials;
    uint32_t *starts;
    uint32_t *order = partials_sort(partials, &starts);
    struct run run = {0};
    bool ok = true;
    delivery->counts = delivery->batch->counts;
    delivery->first_date = INT32_MAX;
    delivery->last_date = INT32_MIN;
    delivery->last_ns = INT64_MIN;
    for (uint32_t id = 0; ok && !tables->sql.failed && id < partials->symbols.count; id++) {
        gather(&run, partials, order + starts[id], starts[id + 1] - starts[id]);
        ok = deposit_run(tables, delivery, run, symbols_name(&partials->symbols, id), err);
    }
    series_flush(&tables->writer);
    free(run.bars);
    free(order);
    free(starts);
    return ok;
}
