/* The tables of activity bars: a symbol's series, their bars, and the days that lack some. */
#pragma once

#include "model/activity_cut.h"
#include "store/db/sql.h"

struct activity_series {
    int64_t id; /* 0 if it is not stored. It then has no bars. */
    struct activity activity;
};

struct activity_list {
    struct activity_series items[ACTIVITIES_MAX];
    size_t count;
};

void activity_list_read(struct sql *sql, struct text symbol, struct activity_list *out);
struct activity_series activity_list_find(const struct activity_list *list,
                                          struct activity activity);

/* Stores a series that the symbol's list lacks. Fails if the list is full. */
MUST_USE bool activity_list_add(struct sql *sql, struct text symbol, struct activity_list *list,
                                struct activity activity, struct error *err);

/* One series on one trading day. */
struct activity_rows {
    struct sql *sql;
    struct activity_series series;
    int32_t date;
    struct date_text day;
};

struct activity_rows activity_rows_of(struct sql *sql, struct activity_series series, int32_t date);

/* The last bar that is numbered below `number` and whose ticks are all before `time_ns`, or else
 * the cut of an empty day. */
struct activity_cut activity_rows_before(const struct activity_rows *rows, int64_t number,
                                         int64_t time_ns);

/* The bars from that number on, in order. Reset the selection if it is left unfinished. */
sqlite3_stmt *activity_rows_select(const struct activity_rows *rows, int64_t number);
bool activity_rows_next(const struct activity_rows *rows, sqlite3_stmt *selection,
                        struct activity_cut *out);

/* A new bar goes to the live table if `is_live`, and otherwise to history. */
void activity_rows_insert(const struct activity_rows *rows, const struct activity_cut *cut,
                          bool is_live);
void activity_rows_update(const struct activity_rows *rows, const struct activity_cut *cut);
void activity_rows_delete_from(const struct activity_rows *rows, int64_t number);

/* Moves all of the series' live bars, of any day, to history. */
void activity_rows_retire(const struct activity_rows *rows);

enum activity_gap {
    GAP_NONE,
    GAP_PENDING, /* The day's bars are full and right, and more are still to be cut. */
    GAP_UNKEPT,  /* It has no bars, since not all of its ticks were kept. */
};

enum activity_gap activity_gap_read(const struct activity_rows *rows);
void activity_gap_write(const struct activity_rows *rows, enum activity_gap gap);

/* The series' nearest day with bars or a gap, from `date` onwards or backwards. */
bool activity_find_day(struct sql *sql, int64_t series, bool is_onwards, int32_t *date);
