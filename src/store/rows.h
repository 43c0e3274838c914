/* A bar as a row of store_history or store_live. */
#pragma once

#include "core/date.h"
#include "core/market.h"
#include "fold.h"
#include "store/sql.h"

#define ROWS_PER_INSERT 32 /* One row a statement is half as fast. */

struct row {
    struct period period;
    struct bar bar;
};

/* Which series a row belongs to. */
struct row_owner {
    int64_t series;
    bool intraday;
};

/* New rows on their way to store_history. Zeroed is empty. */
struct row_queue {
    struct queued_row {
        struct row_owner owner;
        struct row row;
    } items[ROWS_PER_INSERT];
    int count;
    char *statements[2]; /* For any rows, and for plain ones. */
};

/* Whether its volume is below 2^63 units, as the tables need. */
bool row_fits(const struct row *row);

/* Merges ticks that came after the row's own. Ids settle equal times only if both have one. */
void row_merge_later(struct row *row, struct bar later);

void rows_enqueue(struct sql *sql, struct row_queue *queue, struct row_owner owner,
                  const struct row *row);
void rows_flush(struct sql *sql, struct row_queue *queue);
void rows_release_queue(struct row_queue *queue);

bool rows_find_history(struct sql *sql, int64_t series, int64_t start_s, struct row *out);

void rows_update_history(struct sql *sql, int64_t series, const struct row *row);

/* Writes a live row, whose `*id` is 0 while it is new. */
void rows_write_live(struct sql *sql, struct row_owner owner, const struct row *row, int64_t *id);

/* A series' live rows, or all of its rows that start in [from_s, to_s), oldest first. */
sqlite3_stmt *rows_select_live(struct sql *sql, int64_t series);
sqlite3_stmt *rows_select(struct sql *sql, int64_t series, int64_t from_s, int64_t to_s);

int64_t rows_count_ticks(struct sql *sql, int64_t series, int64_t from_s, int64_t to_s);

/* The newest row that starts before `to_s`. */
bool rows_find_before(struct sql *sql, int64_t series, int64_t to_s, struct row *out);

/* Steps through a selection. `live_id` may be NULL. */
bool rows_next(struct sql *sql, sqlite3_stmt *selection, struct row *out, int64_t *live_id);

/* The doubles that the views give. */
double rows_volume(struct volume volume);
