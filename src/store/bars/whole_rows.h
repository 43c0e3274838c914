/* Reads a series as it will be once its history is built: the stored bars, and among them those
 * that are still to be made from a finer series or from kept ticks. It writes nothing. */
#pragma once

#include "store/ticks/whole_day.h"

struct row_list {
    struct row *items;
    size_t count, capacity;
};

/* Replaces `out` with the bars that the series lacks from `from_s` on, oldest first. It ends at
 * `to_s`, or with the bar that uses up `*budget` finer rows, and returns where. Both times must be
 * edges of its bars, and within its unbuilt range. `log` is as for tick_cursor_open(). */
int64_t whole_rows_read_unbuilt(struct sql *sql, const struct tick_log *log,
                                const struct stored_symbol *symbol, const struct series *series,
                                int64_t from_s, int64_t to_s, int64_t *budget,
                                struct row_list *out);

struct whole_rows {
    struct sql *sql;
    const struct stored_symbol *symbol;
    const struct series *series;
    int64_t next_s, to_s; /* What is left after the current part. */

    /* The current part. */
    struct row_list unbuilt;
    size_t at;
    sqlite3_stmt *selection;
    struct row stored;
    bool has_stored;
};

/* Steps through the bars that start in [from_s, to_s), oldest first. Until whole_rows_end(), the
 * connection must select no other bars. */
struct whole_rows whole_rows_begin(struct sql *sql, const struct stored_symbol *symbol,
                                   const struct series *series, int64_t from_s, int64_t to_s);
bool whole_rows_next(struct whole_rows *rows, struct row *out);
void whole_rows_end(struct whole_rows *rows);
