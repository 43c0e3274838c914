/* How long the bars of each interval are kept. Zeroed keeps everything. */
#pragma once

#include "model/interval.h"

struct retention {
    struct retention_rule {
        struct interval interval;
        int64_t keep_s;
    } items[INTERVALS_MAX];
    size_t count;
};

/* Takes "1m:90d". */
MUST_USE bool retention_add(struct retention *retention, struct text item, struct error *err);

/* Bars that end at or before this are too old. INT64_MIN if the interval is kept for ever. */
int64_t retention_horizon_s(const struct retention *retention, struct interval interval,
                            int64_t now_s);
