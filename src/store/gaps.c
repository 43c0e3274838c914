#include "store/gaps.h"

#include <sys/param.h>

#include "core/date.h"
#include "store/days.h"
#include "store/seen.h"

/* By the days that any symbol has, since the table is keyed by day. */
#define SELECT_RANGES                                                                              \
    "WITH RECURSIVE days (day) AS (SELECT min(day) FROM store_trade_ids UNION ALL SELECT (SELECT " \
    "min(day) FROM store_trade_ids WHERE day > days.day) FROM days WHERE day IS NOT NULL) SELECT " \
    "i.day, first_id, last_id FROM days CROSS JOIN store_trade_ids AS i ON i.day = days.day AND "  \
    "symbol "                                                                                      \
    "= ? "

/* The first range of that day that ends at `id` or later. */
static bool find_range(struct sql *sql, int64_t symbol_id, int32_t day, int64_t id,
                       struct id_range *out)
{
    sqlite3_stmt *selection = seen_select(sql, symbol_id, day, id);
    bool found = seen_next(sql, selection, out);
    sqlite3_reset(selection);
    return found;
}

/* Whether some day begins no higher than the day before it began, or with ids that day had too. */
static bool ids_restart_daily(struct sql *sql, int64_t symbol_id)
{
    struct id_range before = {.first = -1, .day = DATE_FIRST - 1};
    for (int32_t day = DATE_FIRST;
         (day = seen_next_day(sql, symbol_id, day, DATE_LAST)) != INT32_MAX; day++) {
        struct id_range first, shared;
        if (!find_range(sql, symbol_id, day, 0, &first) || first.first <= before.first ||
            (find_range(sql, symbol_id, before.day, first.first, &shared) &&
             shared.first <= first.last)) {
            return true;
        }
        before = first;
    }
    return false;
}

void gaps_in_ids(const struct gap_search *search)
{
    struct sql *sql = search->sql;
    bool daily = ids_restart_daily(sql, search->listing->id);
    sqlite3_stmt *selection =
        sql_query(sql, daily ? SELECT_RANGES "ORDER BY 1, 2" : SELECT_RANGES "ORDER BY 2", "i",
                  search->listing->id);
    struct id_range before = {.day = INT32_MIN};
    for (struct id_range range; seen_next(sql, selection, &range);) {
        bool follows = before.day != INT32_MIN && (!daily || before.day == range.day);
        struct gap gap = {before.last + 1, range.first - 1, MIN(before.day, range.day),
                          MAX(before.day, range.day)};
        if (follows && gap.first <= gap.last && gap.last_date >= search->first_date &&
            gap.first_date <= search->last_date) {
            search->take(search->context, &gap);
        }
        before = !follows || range.last > before.last ? range : before;
    }
}

struct silence {
    const struct gap_search *search;
    const struct series *series;
    int64_t least_s;
    struct gap gap; /* It goes on while one session begins as the last ends. */
};

static void end_silence(struct silence *silence)
{
    if (silence->gap.last - silence->gap.first > silence->least_s) {
        silence->search->take(silence->search->context, &silence->gap);
    }
}

/* A day may have come as records that are too long for the finest interval. */
static bool has_coarser_bars(const struct silence *silence, const struct period *session)
{
    const struct gap_search *search = silence->search;
    return days_ticks(search->sql, search->listing, INTERVAL_DAY,
                      &(struct stored_day){session->date, session->start_s, session->end_s}) > 0;
}

static void add_silence(struct silence *silence, int64_t from_s, int64_t to_s)
{
    const struct market *market = silence->search->listing->market;
    for (int32_t date = market_date(market, from_s) - 1;
         from_s < to_s && market_usual_session(market, date).start_s < to_s; date++) {
        struct period session;
        if (!market_session(market, date, &session) || session.end_s <= from_s ||
            (from_s <= session.start_s && to_s >= session.end_s &&
             has_coarser_bars(silence, &session))) {
            continue;
        }
        struct gap gap = {MAX(from_s, session.start_s), MIN(to_s, session.end_s), date, date};
        if (gap.first == silence->gap.last && silence->gap.first < silence->gap.last) {
            gap.first = silence->gap.first;
            gap.first_date = silence->gap.first_date;
        } else {
            end_silence(silence);
        }
        silence->gap = gap;
    }
}

struct interval gaps_in_time(const struct gap_search *search, int64_t least_s, int64_t now_s)
{
    const struct listing *listing = search->listing;
    struct silence silence = {search, listing->series[0], least_s};
    for (size_t i = 1;
         i < listing->series_count &&
         !rows_find_before(search->sql, silence.series->id, INT64_MAX, &(struct row){0});
         i++) {
        silence.series = listing->series[i];
    }
    int64_t from_s = market_usual_session(listing->market, search->first_date).start_s;
    int64_t to_s = market_usual_session(listing->market, search->last_date).end_s;
    int64_t covered_s =
        search->first_date == DATE_FIRST ? INT64_MAX : MAX(from_s, silence.series->expired_s);
    sqlite3_stmt *selection = rows_select(search->sql, silence.series->id, from_s, to_s);
    for (struct row row; rows_next(search->sql, selection, &row, NULL);) {
        if (covered_s < row.period.start_s) {
            add_silence(&silence, covered_s, row.period.start_s);
        }
        covered_s = row.period.end_s;
    }
    if (search->last_date != DATE_LAST && covered_s < to_s) {
        add_silence(&silence, covered_s, MIN(to_s, now_s));
    }
    end_silence(&silence);
    return silence.series->interval;
}
