#include "service/view/tick_range.h"

#include "base/memory.h"
#include "service/view/range.h"

/* An end is the first time that is left out. */
static bool parse_bound(const struct market *market, const char *text, bool is_end,
                        int64_t *bound_ns, struct error *err)
{
    struct stamp stamp;
    if (text == NULL) {
        return true;
    }
    if (!range_read_stamp(text, is_end, &stamp, err)) {
        return false;
    }
    int64_t written_s = floor_div(stamp.written_ns, SECOND_NS);
    int64_t offset_s = stamp.kind == STAMP_LOCAL
                           ? written_s - zone_to_utc(market->zone, written_s, NULL)
                           : stamp.offset_s;
    *bound_ns = stamp.kind == STAMP_DATE
                    ? market_day_start_ns(market, (int32_t)floor_div(written_s, DAY_S) + is_end)
                    : stamp.written_ns - offset_s * SECOND_NS;
    return true;
}

static bool parse_price(const char *name, const char *text, double *price, struct error *err)
{
    struct number number;
    if (text == NULL) {
        return true;
    }
    if (!number_parse(text_of(text), MARK_POINT, &number)) {
        return error_set(err, ERROR_CONFIG, "%s: '%s' is not a price like 97000.5", name,
                         SHOWN(text_of(text)));
    }
    *price = number_to_double(&number);
    return true;
}

bool tick_range_parse(const struct market *market, struct tick_bounds bounds,
                      struct ticks_wanted *out, struct error *err)
{
    int64_t from_ns = INT64_MIN, end_ns = INT64_MAX;
    *out = (struct ticks_wanted){.above = -HUGE_VAL, .below = HUGE_VAL};
    if (!parse_bound(market, bounds.from, false, &from_ns, err) ||
        !parse_bound(market, bounds.to, true, &end_ns, err) ||
        !parse_price("above", bounds.above, &out->above, err) ||
        !parse_price("below", bounds.below, &out->below, err)) {
        return false;
    }
    if (from_ns >= end_ns && !text_is(text_of(bounds.from), bounds.to)) {
        return error_set(err, ERROR_CONFIG, "--from %s is not before --to %s", bounds.from,
                         bounds.to);
    }
    out->times = (struct time_range){from_ns, MAX(from_ns, end_ns - 1)};
    return out->above < out->below ||
           error_set(err, ERROR_CONFIG,
                     "no price is both --above %s and --below %s: ask for each on its own",
                     bounds.above == NULL ? "-inf" : bounds.above,
                     bounds.below == NULL ? "inf" : bounds.below);
}
