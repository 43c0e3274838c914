#include "store/ticks/whole_day.h"

#include <inttypes.h>

#include "store/bars/days.h"

#define SEARCH_NS (2 * DAY_NS)

/* The first time of that date or a later one. */
static int64_t day_start_ns(const struct market *market, int32_t date)
{
    int64_t usual_ns = market_usual_session(market, date).start_s * SECOND_NS;
    int64_t before_ns = usual_ns - SEARCH_NS;
    int64_t start_ns = usual_ns + SEARCH_NS;
    for (struct period session = {0}; start_ns - before_ns > 1;) {
        int64_t middle_ns = before_ns + (start_ns - before_ns) / 2;
        *(market_day(market, middle_ns, &session) < date ? &before_ns : &start_ns) = middle_ns;
    }
    return start_ns;
}

struct time_range whole_day_times(const struct market *market, int32_t date)
{
    return (struct time_range){day_start_ns(market, date), day_start_ns(market, date + 1) - 1};
}

int64_t whole_day_counted(struct sql *sql, const struct stored_symbol *symbol, int32_t date)
{
    struct stored_day day = {date, market_usual_session(symbol->market, date).start_s,
                             market_usual_session(symbol->market, date + 1).start_s};
    return days_ticks(sql, symbol, INTERVAL_DAY, &day);
}

bool whole_day_check(struct sql *sql, const struct stored_symbol *symbol, int32_t date,
                     int64_t kept, struct error *err)
{
    int64_t counted = whole_day_counted(sql, symbol, date);
    return kept == counted ||
           error_set(err, ERROR_INPUT,
                     "the bars of %.*s on %s count %" PRId64 " ticks, and %" PRId64
                     " are kept: import the whole day with --replace --keep-ticks",
                     TEXT_ARGS(symbol->name), date_format(date).text, counted, kept);
}
