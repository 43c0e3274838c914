/* Finds what a symbol lacks. */
#include "store/query/internal.h"

#include <sys/param.h>

#include "model/date.h"
#include "store/bars/days.h"
#include "store/ids/trade_ids.h"

/* Of one venue, with those whose venue is unknown. Ids that are text have no order. */
#define FROM_RANGES                                                                                \
    "FROM store_id_days AS d CROSS JOIN store_trade_ids AS i USING (day, symbol) WHERE d.symbol "  \
    "= ? AND first_id >= 0 "
#define SELECT_RANGES "SELECT day, venue, first_id, last_id " FROM_RANGES "AND venue IN (0, ?) "

/* The day's first range that ends at `id` or later, of the scope's venue or else of none. */
static bool find_range(struct sql *sql, int64_t symbol_id, struct id_scope scope, int64_t id,
                       struct id_range *out)
{
    return trade_ids_seek(sql, symbol_id, scope, id, out) ||
           trade_ids_seek(sql, symbol_id, (struct id_scope){.day = scope.day}, id, out);
}

/* Whether some day begins no higher than the day before it began, or with ids that day had too. */
static bool ids_restart_daily(struct sql *sql, int64_t symbol_id, int64_t venue)
{
    struct id_range before = {{.day = DATE_FIRST - 1}, .first = -1};
    for (int32_t day = DATE_FIRST;
         (day = id_days_next(sql, symbol_id, day, DATE_LAST)) != INT32_MAX; day++) {
        struct id_range first, shared;
        if (!find_range(sql, symbol_id, (struct id_scope){.day = day, .venue = venue}, 0, &first)) {
            continue;
        }
        if (first.first <= before.first ||
            (find_range(sql, symbol_id, before.scope, first.first, &shared) &&
             shared.first <= first.last)) {
            return true;
        }
        before = first;
    }
    return false;
}

static void find_gaps_of_venue(struct query *query, const struct gap_search *search, int64_t venue)
{
    struct sql *sql = &query->sql;
    bool daily = ids_restart_daily(sql, query->listing->id, venue);
    sqlite3_stmt *selection =
        sql_query(sql, daily ? SELECT_RANGES "ORDER BY 1, 3" : SELECT_RANGES "ORDER BY 3", "ii",
                  query->listing->id, venue);
    struct id_range before = {{.day = INT32_MIN}};
    for (struct id_range range; trade_ids_next(sql, selection, &range);) {
        int32_t days[] = {before.scope.day, range.scope.day};
        bool follows = days[0] != INT32_MIN && (!daily || days[0] == days[1]);
        struct gap gap = {before.last + 1, range.first - 1, MIN(days[0], days[1]),
                          MAX(days[0], days[1])};
        if (follows && gap.first <= gap.last && gap.last_date >= search->first_date &&
            gap.first_date <= search->last_date) {
            search->take(search->context, &gap);
        }
        before = !follows || range.last > before.last ? range : before;
    }
}

bool query_has_ids(struct query *query)
{
    struct sql *sql = &query->sql;
    return sql_integer(sql,
                       sql_query(sql, "SELECT 1 " FROM_RANGES "LIMIT 1", "i", query->listing->id),
                       0) != 0;
}

bool query_id_gaps(struct query *query, const struct gap_search *search, struct error *err)
{
    struct sql *sql = &query->sql;
    sqlite3_stmt *venues = sql_query(sql, "SELECT DISTINCT venue " FROM_RANGES "AND venue > 0", "i",
                                     query->listing->id);
    bool has_venues = false;
    for (; sql_row(sql, venues); has_venues = true) {
        find_gaps_of_venue(query, search, sqlite3_column_int64(venues, 0));
    }
    if (!has_venues) {
        find_gaps_of_venue(query, search, 0);
    }
    return sql_check(sql, err);
}

struct empty_period_search {
    struct query *query;
    const struct gap_search *search;
    const struct series *series;
    int64_t least_s;
    struct gap gap; /* It goes on while one session begins as the last ends. */
};

static void end_silence(struct empty_period_search *empty_period_search)
{
    if (empty_period_search->gap.last - empty_period_search->gap.first >
        empty_period_search->least_s) {
        empty_period_search->search->take(empty_period_search->search->context,
                                          &empty_period_search->gap);
    }
}

/* A day may have come as records that are too long for the finest interval. */
static bool has_coarser_bars(const struct empty_period_search *empty_period_search,
                             const struct period *session)
{
    struct query *query = empty_period_search->query;
    return days_ticks(&query->sql, query->listing, INTERVAL_DAY,
                      &(struct stored_day){session->date, session->start_s, session->end_s}) > 0;
}

static void add_silence(struct empty_period_search *empty_period_search, int64_t from_s,
                        int64_t to_s)
{
    const struct market *market = empty_period_search->query->listing->market;
    for (int32_t date = market_date(market, from_s) - 1;
         from_s < to_s && market_usual_session(market, date).start_s < to_s; date++) {
        struct period session;
        if (!market_session(market, date, &session) || session.end_s <= from_s ||
            (from_s <= session.start_s && to_s >= session.end_s &&
             has_coarser_bars(empty_period_search, &session))) {
            continue;
        }
        struct gap gap = {MAX(from_s, session.start_s), MIN(to_s, session.end_s), date, date};
        if (gap.first == empty_period_search->gap.last &&
            empty_period_search->gap.first < empty_period_search->gap.last) {
            gap.first = empty_period_search->gap.first;
            gap.first_date = empty_period_search->gap.first_date;
        } else {
            end_silence(empty_period_search);
        }
        empty_period_search->gap = gap;
    }
}

bool query_time_gaps(struct query *query, const struct gap_search *search, int64_t least_s,
                     int64_t now_s, struct interval *used, struct error *err)
{
    const struct stored_symbol *listing = query->listing;
    struct empty_period_search empty_period_search = {query, search, listing->series[0], least_s};
    for (size_t i = 1;
         i < listing->series_count && !rows_find_before(&query->sql, empty_period_search.series->id,
                                                        INT64_MAX, &(struct row){0});
         i++) {
        empty_period_search.series = listing->series[i];
    }
    int64_t from_s = market_usual_session(listing->market, search->first_date).start_s;
    int64_t to_s = market_usual_session(listing->market, search->last_date).end_s;
    int64_t covered_s = search->first_date == DATE_FIRST
                            ? INT64_MAX
                            : MAX(from_s, empty_period_search.series->expired_s);
    sqlite3_stmt *selection =
        rows_select(&query->sql, empty_period_search.series->id, from_s, to_s);
    for (struct row row; rows_next(&query->sql, selection, &row, NULL);) {
        if (covered_s < row.period.start_s) {
            add_silence(&empty_period_search, covered_s, row.period.start_s);
        }
        covered_s = row.period.end_s;
    }
    if (search->last_date != DATE_LAST && covered_s < to_s) {
        add_silence(&empty_period_search, covered_s, MIN(to_s, now_s));
    }
    end_silence(&empty_period_search);
    *used = empty_period_search.series->interval;
    return sql_check(&query->sql, err);
}
