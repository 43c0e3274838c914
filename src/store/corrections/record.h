/* The table of the cancels and corrections that have been made. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "model/correction.h"
#include "model/market.h"
#include "store/db/sql.h"

/* The span of each symbol's corrected trades, which spares most chunks a query. Any thread. */
struct corrected_times {
    pthread_mutex_t mutex;
    atomic_bool has_any;
    struct symbols symbols;
    struct time_range *times;
    size_t capacity;
};

#define CORRECTED_TIMES_EMPTY ((struct corrected_times){.mutex = PTHREAD_MUTEX_INITIALIZER})

void corrected_times_load(struct corrected_times *corrected, struct sql *sql);
void corrected_times_add(struct corrected_times *corrected, struct text symbol,
                         struct time_range times);
struct time_range corrected_times_of(struct corrected_times *corrected, struct text symbol);
void corrected_times_release(struct corrected_times *corrected);

/* What is stored beside a correction. */
struct correction_notes {
    struct text symbol, id, new_id, venue;
    struct text tick; /* The trade as it was, as a segment. */
    const char *source;
    int64_t at_s;
};

void record_add(struct sql *sql, const struct correction *correction,
                const struct correction_notes *notes);
void record_mark_undone(struct sql *sql, int64_t serial);
void record_set_day(struct sql *sql, int64_t serial, int32_t day);

/* Each appends a symbol's corrections: those of trades in some time, of trades with those ids on
 * those days, and those that gave a trade a new id. */
void record_find_by_time(struct sql *sql, struct text symbol, struct time_range times,
                         struct corrections *out);
void record_find_by_id(struct sql *sql, struct text symbol, int64_t first_id, int64_t last_id,
                       struct date_range days, struct corrections *out);
void record_find_by_new_id(struct sql *sql, struct text symbol, int64_t id, struct date_range days,
                           struct corrections *out);

/* Selects the serial and the tick of each cancel that stands, oldest first. */
sqlite3_stmt *record_select_cancels(struct sql *sql, struct text symbol, struct time_range times);

/* Appends all corrections of another database. */
void record_copy_all(struct sql *to, struct sql *from);

/* Tells a new scratch store how many corrections the real one has had. */
void record_begin_stage(struct sql *stage, struct sql *real);

/* For a symbol's day that is taken from a scratch store: copies the corrections that were made
 * there. Fails if the real store has since changed a trade that the day may bring back. */
MUST_USE bool record_take_staged(struct sql *sql, struct corrected_times *corrected,
                                 struct sql *stage, struct text symbol, struct time_range day,
                                 struct error *err);
