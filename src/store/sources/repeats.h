/* Tells from bars alone whether new ticks repeat stored ones, on days where ids cannot.
 *
 * A new bar that equals the stored one in its prices, volume, count and first and last times is
 * evidence of a repeat. It counts as a coincidence only if it is a single bar next to bars that
 * differ. On a day that has ticks both with ids and without, both are assumed to come from one
 * venue, so ticks that overlap in time are repeats too. */
#pragma once

#include "store/bars/catalog.h"

/* The caller gives the first five, and zeroes the rest. */
struct repeat_search {
    struct sql *sql;
    struct stored_symbol *symbol;
    int64_t series_id;
    struct time_range times; /* Of the repeats; it starts as NO_TIMES. */
    bool has_totals; /* A running total that repeats adds no volume, so volumes prove nothing. */

    sqlite3_stmt *cursor;
    struct row stored; /* The bar at the cursor; its count is 0 at the end. */
    int unpaired_runs; /* Of bars that only one side has, since the last that both have. */
    bool unpaired_is_stored;
    bool has_differed; /* Some bar shared neither its open nor its close with the stored one. */
    bool after_difference;
    struct bar match; /* The last new bar, if it equalled the stored one; else its count is 0. */
    bool match_is_suspect; /* No differing bar next to `match` shows it to be a coincidence. */
    int64_t ticks;         /* In the repeats. */
};

/* Whether to compare this series: it can hold records of `span`, and no finer one that can is
 * complete. */
bool repeats_can_use(const struct stored_symbol *symbol, size_t which, struct interval span);

/* Where the stored ticks of a bar came from. */
enum stored_origin {
    ORIGIN_OTHER,       /* Another source. */
    ORIGIN_ANY,         /* Perhaps the same source, so only equal bars are evidence. */
    ORIGIN_REPLACEMENT, /* Input that replaced this source's day, so it is of the same market. */
};

/* Takes the new bars in order of time, before any of them is stored. */
void repeats_add(struct repeat_search *search, const struct row *row, enum stored_origin origin);

/* The times of the repeated ticks; empty if there are none. */
struct time_range repeats_end(struct repeat_search *search);
