/* Notices when a file brings times that another source has given for the same symbol. */
#pragma once

#include "store/catalog.h"
#include "store/delivery.h"

/* One symbol's part of a delivery, after its bars were merged. */
struct arrival {
    struct text symbol;
    const struct listing *listing;
    struct time_range times;
    bool has_ids;                               /* Then nothing was counted twice. */
    struct collision collisions[INTERVALS_MAX]; /* By series. */
};

/* Refuses OHLC records that another file gave, warns of any other overlap, and records the times.
 */
MUST_USE bool overlap_check(struct sql *sql, struct delivery *delivery,
                            const struct arrival *arrival, struct error *err);
