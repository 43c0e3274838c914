/* The bars of one symbol at one interval: merges new ones into what is stored, and decides which
 * table each lives in. For the writer's thread, within a transaction. */
#pragma once

#include "model/market.h"
#include "store/bars/rows.h"

struct live_row {
    struct row row; /* Keeps its ranks, so ties between feeds go by arrival. */
    int64_t id;
    bool changed;
};

struct series {
    int64_t id;
    struct interval interval;
    bool complete;
    int64_t expired_s; /* Bars that end by then may have been dropped; INT64_MIN if none was. */

    /* The history that is still to be built; see build.h. Zeroed if there is none. */
    struct unbuilt_bars {
        int64_t finer_id; /* Its own id if it is built from kept ticks. */
        int64_t from_s, to_s;
    } unbuilt;

    /* What is known of the tables, once `loaded`. */
    bool loaded, touched, waiting;
    int64_t history_last_s;
    int64_t gap_from_s, gap_to_s; /* No history row starts in [from, to). */
    struct live_row *live;        /* Oldest first. */
    size_t live_count, live_capacity;
};

static inline bool series_awaits_ticks(const struct series *series)
{
    return series->unbuilt.finer_id == series->id;
}

/* The times of new bars that were merged into stored ones. */
struct collision {
    struct time_range merged;
    struct time_range crossed; /* Where the new ticks and the stored ones overlap in time. */
    int64_t floor_s; /* Given by the caller: a bar that ends by then is never made, only merged. */
    int64_t dropped_s; /* The end of the last bar that was dropped for that reason. */
};

static inline struct collision collision_begin(int64_t floor_s)
{
    return (struct collision){NO_TIMES, NO_TIMES, floor_s, INT64_MIN};
}

/* The writes that are under way, over all series. Set `sql`, and zero the rest. */
struct series_writer {
    struct sql *sql;
    struct row_queue queue;
    struct series_list {
        struct series **items;
        size_t count, capacity;
    } touched, waiting; /* With changed live rows; with enough closed ones to move to history. */
    struct series_list
        moved; /* Taken from `waiting` in this transaction. Empty it at the commit. */
};

/* Merges a bar. It goes to the live table if it is new and `may_change`. False if its volume would
 * pass 2^63 units. Between two calls of series_flush(), a series' bars must come in order of time.
 */
MUST_USE bool series_put(struct series_writer *writer, struct series *series, const struct row *row,
                         bool may_change, struct collision *collision);

/* Whether series_put() would find room for the bar's volume. */
bool series_has_room(struct series_writer *writer, struct series *series, const struct row *row);

/* Where the last stored bar starts, or INT64_MIN. */
int64_t series_last_start_s(struct series_writer *writer, struct series *series);

/* Deletes the bars that start in [from_s, to_s). */
void series_delete(struct series_writer *writer, struct series *series, int64_t from_s,
                   int64_t to_s);

/* Writes the queued history rows. */
void series_flush(struct series_writer *writer);

/* Writes all that has changed, and moves the closed bars of a few series to history. */
void series_finish(struct series_writer *writer);

/* Discards pending writes, and what is cached of the moved series. Call it before any is freed. */
void series_forget(struct series_writer *writer);
void series_release_writer(struct series_writer *writer);
