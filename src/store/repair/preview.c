#include "store/repair/preview.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/date.h"
#include "store/bars/days.h"
#include "store/bars/reshape.h"
#include "store/ids/trade_ids.h"

static void count_day(struct repair_preview *survey, struct text symbol, int32_t date,
                      int64_t stored_ticks, int64_t new_ticks)
{
    size_t known = survey->symbols.count;
    uint32_t id = symbols_intern(&survey->symbols, symbol);
    if (id == known) {
        RESERVE(survey->items, survey->capacity, known + 1);
        survey->items[id] = (struct previewed_symbol){.first_date = date};
    }
    struct previewed_symbol *item = &survey->items[id];
    item->days++;
    item->new_days += stored_ticks == 0;
    item->last_date = date;
    item->stored_ticks += stored_ticks;
    item->new_ticks += new_ticks;
}

/* Counts a day that needs --force, and gives the place for the reason. Only the first is kept. */
#define NEEDS_FORCE(survey) ((survey)->doubts++ == 0 ? &(survey)->first_doubt : &(struct error){0})

static bool require_force_if_open(struct repair_preview *survey, const struct market *market,
                                  struct text symbol, int32_t date)
{
    struct period session;
    bool is_open =
        market_session(market, date, &session) && session.end_s * SECOND_NS > clock_wall_ns();
    if (is_open) {
        error_set(NEEDS_FORCE(survey), ERROR_INPUT,
                  "the session of %.*s on %s is still open, and live ticks would be lost",
                  TEXT_ARGS(symbol), date_format(date).text);
    }
    return is_open;
}

static bool has_ohlc_records(struct sql *sql, const struct stored_symbol *listing,
                             const struct stored_day *day)
{
    sqlite3_stmt *found = sql_query(
        sql,
        "SELECT count(*) FROM store_spans JOIN store_sources ON id = source WHERE symbol = ? AND "
        "span_s IS NOT NULL AND last_ns >= ? AND first_ns < ?",
        "iii", listing->id, day->from_s * SECOND_NS, day->to_s * SECOND_NS);
    return sql_integer(sql, found, 0) > 0;
}

static double day_volume(struct sql *sql, const struct stored_symbol *listing, struct interval base,
                         const struct stored_day *day)
{
    struct period period = {.start_s = day->from_s, .end_s = day->to_s};
    return volume_to_double(days_sum(sql, listing, base, period).volume);
}

/* An OHLC record may count every fill, where the trades that replace it join fills. The volumes
 * then show better than the counts whether the trades are the whole day's. */
static bool has_volume_of_records(struct sql *sql, const struct stored_symbol *stored,
                                  struct sql *stage, const struct stored_symbol *staged,
                                  struct interval base, const struct stored_day *day)
{
    if (!has_ohlc_records(sql, stored, day) || has_ohlc_records(stage, staged, day)) {
        return false;
    }
    double volume = day_volume(sql, stored, base, day);
    return volume > 0 && day_volume(stage, staged, base, day) * 2 >= volume;
}

static bool preview_symbol(struct repair_preview *survey, struct sql *sql,
                           const struct stored_symbol *stored, struct sql *stage,
                           const struct stored_symbol *staged, struct text symbol,
                           struct error *err)
{
    struct interval base = days_base(stage, staged);
    for (struct stored_day day = {DATE_FIRST - 1};
         days_next(stage, staged, base, day.date + 1, &day);) {
        if (stored != NULL && !days_check_sums(sql, stored, symbol, base, day.date, err)) {
            return false;
        }
        int64_t ticks = stored == NULL ? 0 : days_ticks(sql, stored, base, &day);
        count_day(survey, symbol, day.date, ticks, day.ticks);
        if (require_force_if_open(survey, staged->market, symbol, day.date)) {
            continue;
        }
        if (day.ticks * 2 < ticks &&
            !has_volume_of_records(sql, stored, stage, staged, base, &day)) {
            error_set(NEEDS_FORCE(survey), ERROR_INPUT,
                      "%.*s has %" PRId64 " ticks on %s, and the input only %" PRId64
                      ", so it may hold just a part of that day",
                      TEXT_ARGS(symbol), ticks, date_format(day.date).text, day.ticks);
        } else if (stored != NULL && id_days_read(sql, stored->id, day.date).keeps_ids &&
                   !id_days_read(stage, staged->id, day.date).keeps_ids) {
            error_set(NEEDS_FORCE(survey), ERROR_INPUT,
                      "%.*s is deduplicated, and the input has no ids for %s, so later copies of "
                      "that day's trades could not be told",
                      TEXT_ARGS(symbol), date_format(day.date).text);
        }
    }
    return true;
}

bool preview_replacement(struct repair_preview *survey, struct sql *sql,
                         const struct catalog *stored, struct sql *stage,
                         const struct catalog *staged, int64_t max_symbols, struct error *err)
{
    int64_t symbols = (int64_t)stored->names.count;
    bool ok = true;
    for (uint32_t id = 0; ok && id < staged->names.count; id++) {
        struct text symbol = symbols_name(&staged->names, id);
        const struct stored_symbol *listing = catalog_find(stored, symbol);
        ok = listing != NULL
                 ? reshape_check_market(sql, listing, symbol, staged->listings[id].market, err)
                 : ++symbols <= max_symbols ||
                       error_set(err, ERROR_INPUT,
                                 "the symbol %.*s would pass --max-symbols %" PRId64,
                                 TEXT_ARGS(symbol), max_symbols);
        ok = ok && preview_symbol(survey, sql, listing, stage, &staged->listings[id], symbol, err);
    }
    return sql_check(sql, err) && sql_check(stage, err) && ok;
}

bool preview_deletion(struct repair_preview *survey, struct sql *sql,
                      const struct stored_symbol *listing, const struct deletion *erasure,
                      struct error *err)
{
    struct interval base = days_base(sql, listing);
    bool ok = true;
    for (struct stored_day day = {erasure->first_date - 1};
         ok && days_next(sql, listing, base, day.date + 1, &day) &&
         day.date <= erasure->last_date;) {
        count_day(survey, erasure->symbol, day.date, day.ticks, 0);
        require_force_if_open(survey, listing->market, erasure->symbol, day.date);
        ok = erasure->forgets_symbol ||
             days_check_sums(sql, listing, erasure->symbol, base, day.date, err);
    }
    return sql_check(sql, err) && ok;
}
