#include "service/view/range.h"

#include "base/memory.h"

bool range_interval(const char *text, struct interval *out, struct error *err)
{
    return interval_parse(text_of(text == NULL ? "1d" : text), out, err);
}

bool range_read_stamp(const char *text, bool is_end, struct stamp *out, struct error *err)
{
    struct stamp_style style = stamp_style_default();
    return stamp_parse(&style, MARK_POINT, (struct text){0}, text_of(text), out) == STAMP_OK ||
           error_set(err, ERROR_CONFIG, "%s: '%s' is not like 2025-01-06 or 2025-01-06T14:30",
                     is_end ? "to" : "from", SHOWN(text_of(text)));
}

static bool parse_bound(const struct market *market, const char *text, bool is_end,
                        int64_t *bound_s, struct error *err)
{
    struct stamp stamp;
    if (text == NULL) {
        *bound_s = is_end ? INT64_MAX : INT64_MIN;
        return true;
    }
    if (!range_read_stamp(text, is_end, &stamp, err)) {
        return false;
    }
    int64_t written_s = floor_div(stamp.written_ns, SECOND_NS) +
                        (is_end && floor_mod(stamp.written_ns, SECOND_NS) > 0);
    struct period session = market_usual_session(market, (int32_t)floor_div(written_s, DAY_S));
    *bound_s = stamp.kind == STAMP_INSTANT ? written_s - stamp.offset_s
               : stamp.kind == STAMP_LOCAL ? zone_to_utc(market->zone, written_s, NULL)
               : is_end                    ? session.end_s
                                           : session.start_s;
    return true;
}

/* A bar longer than a day also covers the time between its sessions. */
int64_t range_start_of_bar(const struct market *market, struct interval interval, int64_t time_s)
{
    struct period session = {0};
    if (!market_locate(market, time_s * SECOND_NS, &session)) {
        if (interval_seconds(interval) <= DAY_S) {
            return time_s;
        }
        session = market_usual_session(market, market_date(market, time_s));
    }
    struct period bar = market_bar(market, interval, &session, time_s * SECOND_NS);
    return time_s < bar.end_s ? MIN(bar.start_s, time_s) : time_s;
}

bool range_parse(const struct market *market, const char *from, const char *to,
                 struct bars_wanted *wanted, struct error *err)
{
    if (!parse_bound(market, from, false, &wanted->from_s, err) ||
        !parse_bound(market, to, true, &wanted->to_s, err)) {
        return false;
    }
    if (wanted->from_s >= wanted->to_s && !text_is(text_of(from), to)) {
        return error_set(err, ERROR_CONFIG, "--from %s is not before --to %s", from, to);
    }
    if (from != NULL) {
        wanted->from_s = range_start_of_bar(market, wanted->interval, wanted->from_s);
    }
    return true;
}
