/* What a pipeline has done since it began, for `candled status` and for monitoring. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

#define TALLY_NAME_BYTES 256
#define STREAM_TALLIES_MAX 256 /* Further streams count under their listener. */
#define LAG_BUCKETS 10

/* Of a listener, a folder, a [source] section or a named stream. Only what was committed. */
struct tally {
    char name[TALLY_NAME_BYTES];
    bool is_stream;
    int feeds; /* Open now. */
    struct counts counts;
    int64_t last_tick_ns;   /* The latest tick's own time, or INT64_MIN. */
    int64_t last_commit_ns; /* By the wall clock, of the last accepted tick, or INT64_MIN. */
};

struct stats {
    struct tally *tallies;
    size_t tally_count, tally_capacity;
    int64_t commits, fallbacks;

    /* From the folding of a live tick to its commit, for the oldest tick of each commit. */
    int64_t lag_ns; /* Of the last one, or of the tick that waits if that is longer. */
    int64_t lag_sum_ns, lag_counts[LAG_BUCKETS + 1]; /* The last is for those past all bounds. */

    bool failing; /* The store refused the last commit, for this cause. */
    struct error failure;
};

/* The upper bound of each bucket. */
extern const int64_t stats_lag_bounds_ms[LAG_BUCKETS];

/* The position of a source's tally, which is added if need be. `stream` may be NULL. */
size_t stats_tally(struct stats *stats, const char *origin, const char *stream);

void stats_add_lag(struct stats *stats, int64_t lag_ns);

struct stats stats_copy(const struct stats *stats);
void stats_release(struct stats *stats);
