#include "store/reshape.h"

#include "store/rollup.h"

static bool same_period(struct period a, struct period b)
{
    return a.start_s == b.start_s && a.end_s == b.end_s;
}

static bool cuts_day_alike(const struct listing *listing, const struct market *market, int32_t date)
{
    struct period stored, wanted;
    if (!market_session(listing->market, date, &stored) || !market_session(market, date, &wanted) ||
        !same_period(stored, wanted) ||
        market->terms.closing_print != listing->market->terms.closing_print) {
        return false;
    }
    for (size_t i = 0; i < listing->series_count; i++) {
        struct interval interval = listing->series[i]->interval;
        if (interval.unit > UNIT_DAY &&
            !same_period(market_bar(listing->market, interval, &stored, 0),
                         market_bar(market, interval, &wanted, 0))) {
            return false;
        }
    }
    return true;
}

static bool refuse_market(const struct listing *listing, struct text symbol, int32_t date,
                          struct error *err)
{
    const struct market *stored = listing->market;
    const struct market_terms *terms = &stored->terms;
    return error_set(err, ERROR_INPUT,
                     "%.*s is stored with --zone %s%s%s%s%s%s%s, and the market given would cut %s "
                     "differently: leave the market out to use the stored one, give this symbol a "
                     "[market] section, or use --prefix or another --db",
                     TEXT_ARGS(symbol), stored->zone->name, terms->hours[0] ? " --hours " : "",
                     terms->hours, terms->weekdays[0] ? " --weekdays " : "", terms->weekdays,
                     terms->closing_print ? " --closing-print" : "",
                     terms->holidays[0] ? " and holidays" : "", date_format(date).text);
}

bool reshape_check_market(struct sql *sql, const struct listing *listing, struct text symbol,
                          const struct market *market, struct error *err)
{
    if (market == NULL || market_equal(listing->market, market)) {
        return true;
    }
    /* Back a trading day at a time, through every series, since one may have begun later. */
    for (size_t i = 0; i < listing->series_count; i++) {
        const struct series *series = listing->series[i];
        struct row row;
        for (int64_t to_s = INT64_MAX;
             series->interval.unit <= UNIT_DAY && rows_find_before(sql, series->id, to_s, &row);) {
            if (!cuts_day_alike(listing, market, row.period.date)) {
                return refuse_market(listing, symbol, row.period.date, err);
            }
            int64_t open_s = market_usual_session(market, row.period.date).start_s;
            to_s = open_s < row.period.start_s ? open_s : row.period.start_s;
        }
    }
    return true;
}

static bool build_history(struct series_writer *writer, const struct listing *listing,
                          const struct series *finer, struct series *series)
{
    struct rollup rollup = rollup_begin(listing->market, series->interval);
    struct collision none = {NO_TIMES, NO_TIMES};
    struct row row, finished;
    bool fits = true;
    series_finish(writer);
    sqlite3_stmt *selection = rows_select(writer->sql, finer->id, INT64_MIN, INT64_MAX);
    while (rows_next(writer->sql, selection, &row, NULL)) {
        if (rollup_add(&rollup, &row.bar, &finished) == ROLLUP_FINISHED) {
            fits &= series_put(writer, series, &finished, false, &none);
        }
    }
    fits &= !rollup_end(&rollup, &finished) || series_put(writer, series, &finished, false, &none);
    series_flush(writer);
    return fits;
}

static bool add_interval(struct series_writer *writer, struct listing *listing, struct text symbol,
                         struct interval interval, struct notices *notices, struct error *err)
{
    struct interval_name name = interval_name(interval);
    if (listing->series_count == INTERVALS_MAX) {
        return error_set(err, ERROR_INPUT, "%.*s already has %d intervals, and cannot take %s",
                         TEXT_ARGS(symbol), INTERVALS_MAX, name.text);
    }
    const struct series *finer = listing_find_finer(listing, interval);
    bool complete = finer != NULL && finer->complete;
    struct series *series = catalog_add_series(writer->sql, listing, symbol, interval, complete);
    if (finer == NULL) {
        notices_add(notices, NOTICE_STARTS_NOW, name.text,
                    "%s bars of %.*s, and of any symbol like it, start now: no stored interval "
                    "nests in %s",
                    name.text, TEXT_ARGS(symbol), name.text);
        return true;
    }
    notices_add(notices, NOTICE_BUILT, name.text,
                "%s bars of %.*s, and of any symbol like it, were built from its %s bars",
                name.text, TEXT_ARGS(symbol), interval_name(finer->interval).text);
    return build_history(writer, listing, finer, series) ||
           error_set(err, ERROR_INPUT, "a %s bar of %.*s would have a volume past 2^63 units",
                     name.text, TEXT_ARGS(symbol));
}

struct listing *reshape_apply(struct catalog *catalog, struct series_writer *writer,
                              struct text symbol, const struct rule *rule,
                              const struct market *fallback, struct notices *notices,
                              struct error *err)
{
    struct listing *listing = catalog_find(catalog, symbol);
    if (listing == NULL) {
        struct intervals intervals =
            rule->intervals.count > 0 ? rule->intervals : intervals_default();
        listing = catalog_add_symbol(catalog, writer->sql, symbol,
                                     rule->market != NULL ? rule->market : fallback);
        for (size_t i = 0; i < intervals.count; i++) {
            catalog_add_series(writer->sql, listing, symbol, intervals.items[i], true);
        }
        return listing;
    }
    if (rule->market != NULL && !market_equal(listing->market, rule->market)) {
        series_finish(writer);
        if (!reshape_check_market(writer->sql, listing, symbol, rule->market, err)) {
            return NULL;
        }
        catalog_set_market(catalog, writer->sql, listing, rule->market);
    }
    for (size_t i = 0; i < rule->intervals.count; i++) {
        struct interval interval = rule->intervals.items[i];
        if (listing_find(listing, interval) == NULL &&
            !add_interval(writer, listing, symbol, interval, notices, err)) {
            return NULL;
        }
    }
    return listing;
}
