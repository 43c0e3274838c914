#include "model/retention.h"

bool retention_add(struct retention *retention, struct text item, struct error *err)
{
    struct text age = item;
    struct text name = {0};
    struct retention_rule retained;
    if (!text_split(&age, ':', &name) || !interval_parse_age(text_trim(age), &retained.keep_s)) {
        return error_set(err, ERROR_CONFIG,
                         "'%s' is not like 1m:90d, with an age in s, m, h, d, w, mo or y",
                         SHOWN(item));
    }
    if (!interval_parse(text_trim(name), &retained.interval, err)) {
        return false;
    }
    if (retained.keep_s < interval_seconds(retained.interval)) {
        return error_set(err, ERROR_CONFIG,
                         "'%s' keeps less than one bar: the interval goes first, as in 1m:90d",
                         SHOWN(item));
    }
    if (retention_horizon_s(retention, retained.interval, 0) != INT64_MIN) {
        return error_set(err, ERROR_CONFIG, "%s is given twice", SHOWN(name));
    }
    if (retention->count == INTERVALS_MAX) {
        return error_set(err, ERROR_CONFIG, "more than %d intervals", INTERVALS_MAX);
    }
    retention->items[retention->count++] = retained;
    return true;
}

int64_t retention_horizon_s(const struct retention *retention, struct interval interval,
                            int64_t now_s)
{
    for (size_t i = 0; i < retention->count; i++) {
        if (interval_equal(retention->items[i].interval, interval)) {
            return now_s - retention->items[i].keep_s;
        }
    }
    return INT64_MIN;
}
