/* Reads one symbol's bars, at any multiple of a stored interval, beside a running writer. */
#pragma once

#include "store/rows.h"

struct query;

struct bars_wanted {
    struct interval interval;
    int64_t from_s, to_s; /* Bars that start in [from_s, to_s); INT64_MIN and INT64_MAX for all. */
    bool fill;            /* Flat bars, with a count of 0, for a session's empty intervals. */
    int64_t now_s;        /* Filling goes on to `to_s`, if that is given, but not past this. */
};

/* The snapshot lasts until query_destroy(). An unknown symbol fails, naming some known ones. */
MUST_USE bool query_create(const char *path, const char *symbol, struct query **out,
                           struct error *err);
void query_destroy(struct query *query);

const struct market *query_market(const struct query *query);

/* Calls back oldest first, until `take` returns false. */
MUST_USE bool query_bars(struct query *query, const struct bars_wanted *wanted,
                         bool (*take)(void *context, const struct row *row), void *context,
                         struct error *err);
