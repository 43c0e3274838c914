#include "store/query.h"

#include <stdlib.h>

#include "core/memory.h"
#include "store/catalog.h"
#include "store/database.h"
#include "store/rollup.h"

struct query {
    struct sql sql;
    struct catalog catalog;
    const struct listing *listing;
};

static bool refuse_symbol(struct sql *sql, const char *symbol, struct error *err)
{
    sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT group_concat(name, ', ') FROM (SELECT name FROM store_symbols "
                  "ORDER BY instr(lower(name), lower(?)) = 0, name LIMIT 5)",
                  "s", symbol);
    error_set(err, ERROR_INPUT, "there are no bars of '%s'", symbol);
    while (sql_row(sql, row)) {
        if (sql_text(row, 0).length > 0) {
            error_advise(err, "some stored symbols are %s", sql_string(row, 0));
        }
    }
    return false;
}

static bool find_symbol(struct query *query, const char *symbol, struct error *err)
{
    sql_script(&query->sql, "BEGIN");
    catalog_load(&query->catalog, &query->sql, symbol);
    query->listing = catalog_find(&query->catalog, text_of(symbol));
    return sql_check(&query->sql, err) &&
           (query->listing != NULL || refuse_symbol(&query->sql, symbol, err));
}

bool query_create(const char *path, const char *symbol, struct query **out, struct error *err)
{
    struct query *query = memory_new(1, sizeof *query);
    catalog_init(&query->catalog);
    if (!database_open_reader(&query->sql, path, err) || !find_symbol(query, symbol, err)) {
        query_destroy(query);
        return false;
    }
    *out = query;
    return true;
}

void query_destroy(struct query *query)
{
    if (query != NULL) {
        sql_close(&query->sql);
        catalog_release(&query->catalog);
        free(query);
    }
}

const struct market *query_market(const struct query *query)
{
    return query->listing->market;
}

struct answer {
    const struct market *market;
    const struct bars_wanted *wanted;
    bool (*take)(void *context, const struct row *row);
    void *context;
    bool stopped;
    bool overflowed;
    bool has_close; /* Whether there has been a bar to take a price from. */
    double close;
    int64_t filled_s; /* All bars that start before this have been given. */
};

static void give(struct answer *to, const struct row *row)
{
    if (!to->stopped && row->period.start_s >= to->wanted->from_s &&
        row->period.start_s < to->wanted->to_s) {
        to->overflowed = !row_fits(row);
        to->stopped = to->overflowed || !to->take(to->context, row);
    }
}

static void fill_until(struct answer *to, int64_t end_s)
{
    if (!to->wanted->fill || !to->has_close) {
        return;
    }
    struct row flat = {
        .bar = {.open = to->close, .high = to->close, .low = to->close, .close = to->close}};
    int64_t at_s = MAX(to->filled_s, to->wanted->from_s);
    end_s = MIN(end_s, to->wanted->to_s);
    for (int32_t date = (int32_t)floor_div(at_s, DAY_S) - 2;
         !to->stopped && market_usual_session(to->market, date).start_s < end_s + 31 * DAY_S &&
         at_s < end_s;
         date++) {
        struct period session;
        while (market_session(to->market, date, &session) && at_s < session.end_s && !to->stopped) {
            flat.period = market_bar(to->market, to->wanted->interval, &session,
                                     MAX(at_s, session.start_s) * SECOND_NS);
            if (flat.period.start_s >= end_s) {
                return;
            }
            if (flat.period.start_s >= to->filled_s) {
                give(to, &flat);
            }
            at_s = flat.period.end_s;
        }
    }
}

static void give_stored(struct answer *to, const struct row *row)
{
    fill_until(to, row->period.start_s);
    give(to, row);
    to->has_close = true;
    to->close = row->bar.close;
    to->filled_s = row->period.end_s;
}

static bool refuse_interval(const struct listing *listing, struct interval interval,
                            struct error *err)
{
    struct buffer stored = {0};
    for (size_t i = 0; i < listing->series_count; i++) {
        buffer_printf(&stored, "%s%s", i == 0 ? "" : ", ",
                      interval_name(listing->series[i]->interval).text);
    }
    error_set(err, ERROR_INPUT,
              "%s is not a multiple of a stored interval (%s); choose one with --interval",
              interval_name(interval).text, buffer_string(&stored));
    buffer_release(&stored);
    return false;
}

bool query_bars(struct query *query, const struct bars_wanted *wanted,
                bool (*take)(void *context, const struct row *row), void *context,
                struct error *err)
{
    struct sql *sql = &query->sql;
    const struct series *series = listing_find(query->listing, wanted->interval);
    series = series != NULL ? series : listing_find_finer(query->listing, wanted->interval);
    if (series == NULL) {
        return refuse_interval(query->listing, wanted->interval, err);
    }
    struct answer to = {query->listing->market, wanted, take, context, .stopped = false};
    struct rollup rollup = rollup_begin(to.market, wanted->interval);
    struct row row, finished;
    bool as_stored = interval_equal(series->interval, wanted->interval);
    /* The bar before the range gives the price to fill with, and the last bar in it may need
     * finer ones from beyond it. */
    int64_t from_s = rows_find_before(sql, series->id, wanted->from_s, &row) ? row.period.start_s
                                                                             : wanted->from_s;
    int64_t to_s = wanted->to_s == INT64_MAX
                       ? INT64_MAX
                       : wanted->to_s + interval_seconds(wanted->interval) + DAY_S;
    sqlite3_stmt *selection = rows_select(sql, series->id, from_s, as_stored ? wanted->to_s : to_s);
    while (!to.stopped && rows_next(sql, selection, &row, NULL)) {
        if (as_stored) {
            give_stored(&to, &row);
        } else if (rollup_add(&rollup, &row.bar, &finished) == ROLLUP_FINISHED) {
            give_stored(&to, &finished);
        }
    }
    sqlite3_reset(selection);
    if (rollup_end(&rollup, &finished)) {
        give_stored(&to, &finished);
    }
    if (wanted->to_s != INT64_MAX) {
        fill_until(&to, wanted->now_s);
    }
    if (to.overflowed) {
        return error_set(err, ERROR_INPUT, "the volume of a %s bar passes 2^63 units",
                         interval_name(wanted->interval).text);
    }
    return sql_check(sql, err);
}
