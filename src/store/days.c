#include "store/days.h"

#include <sys/param.h>

static bool first_row(struct sql *sql, const struct series *series, int64_t from_s, struct row *out)
{
    sqlite3_stmt *selection = rows_select(sql, series->id, from_s, INT64_MAX);
    bool found = rows_next(sql, selection, out, NULL);
    sqlite3_reset(selection);
    return found;
}

struct interval days_base(struct sql *sql, const struct listing *listing)
{
    for (size_t i = 0; i < listing->series_count; i++) {
        const struct series *series = listing->series[i];
        if (first_row(sql, series, INT64_MIN, &(struct row){0}) || series->expired_s != INT64_MIN) {
            return series->interval.unit > UNIT_DAY ? series->interval : INTERVAL_DAY;
        }
    }
    return INTERVAL_DAY;
}

int64_t days_ticks(struct sql *sql, const struct listing *listing, struct interval base,
                   const struct stored_day *day)
{
    int64_t ticks = 0;
    for (size_t i = listing->series_count; ticks == 0 && i-- > 0;) {
        if (listing->series[i]->interval.unit <= base.unit) {
            ticks = rows_count_ticks(sql, listing->series[i]->id, day->from_s, day->to_s);
        }
    }
    return ticks;
}

bool days_next(struct sql *sql, const struct listing *listing, struct interval base, int32_t date,
               struct stored_day *out)
{
    const struct market *market = listing->market;
    int64_t from_s = market_usual_session(market, date).start_s;
    struct period first = {.date = INT32_MAX};
    for (size_t i = 0; i < listing->series_count; i++) {
        struct row row;
        if (listing->series[i]->interval.unit <= base.unit &&
            first_row(sql, listing->series[i], from_s, &row) && row.period.date < first.date) {
            first = row.period;
        }
    }
    if (first.date == INT32_MAX) {
        return false;
    }
    int64_t next_s = market_usual_session(market, first.date + 1).start_s;
    *out = (struct stored_day){first.date, market_usual_session(market, first.date).start_s,
                               MAX(next_s, first.end_s)};
    out->ticks = days_ticks(sql, listing, base, out);
    return true;
}
