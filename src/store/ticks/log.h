/* The tick log. A live commit has a few ticks each of many symbols, so it appends them all as one
 * row. Later they are regrouped into blocks, a symbol at a time, and a mark says up to which row a
 * symbol has been moved. Rows are deleted once all their symbols have been. */
#pragma once

#include "store/ticks/blocks.h"

/* The ticks in the log that are not in blocks yet, by symbol. Zeroed is empty. */
struct tick_log {
    struct symbols symbols;
    struct logged_symbol {
        struct buffer segments;
        int64_t arrived_s; /* Of the last. */
        int64_t moved_id;  /* Its mark, while the log is being read. */
    } * items;
    size_t capacity;
    size_t bytes;     /* Of all the segments. */
    int64_t last_id;  /* Of the newest row, or 0. */
    int64_t rows;     /* Those that no pass of regrouping has begun on. */
    int64_t oldest_s; /* When the first of those arrived. */
};

/* Reads the log into `log`, which is empty: every symbol, or only `symbol` if that has data. */
void tick_log_load(struct tick_log *log, struct sql *sql, struct text symbol);
void tick_log_release(struct tick_log *log);

/* Adds groups of segments. The first also writes them as a row. */
void tick_log_write(struct tick_log *log, struct sql *sql, struct text groups, int64_t arrived_s);
void tick_log_add(struct tick_log *log, struct text groups, int64_t arrived_s);

/* NULL if the log has no ticks of the symbol. */
struct logged_symbol *tick_log_find(const struct tick_log *log, struct text symbol);

/* Moves a symbol's ticks into blocks. Returns how many bytes they were. */
size_t tick_log_move(struct tick_log *log, struct sql *sql, struct block_coder *coder,
                     struct text symbol, const struct market *market);

/* Deletes the rows up to that one, all of whose ticks must have been moved. */
void tick_log_trim(struct tick_log *log, struct sql *sql, int64_t last_id);
