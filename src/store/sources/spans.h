/* The times that each file gave for each symbol. Finding some takes no longer when many files of
 * other times are stored. */
#pragma once

#include "model/market.h"
#include "store/db/sql.h"

#define ALL_TIMES ((struct time_range){INT64_MIN, INT64_MAX})

struct file_span {
    int64_t source_id;
    struct time_range times; /* Of its first and last tick. */
    int64_t ticks;
    int64_t record_s; /* The length of its OHLC records, or 0. */
};

struct file_spans {
    struct file_span *items;
    size_t count, capacity;
};

/* The symbol's spans that meet `times`, counting the length of their last record; oldest file
 * first. The caller frees the items. */
struct file_spans spans_find(struct sql *sql, int64_t symbol_id, struct time_range times);

/* Both copy from another database, and add `id_offset` to the ids of its sources. For the second,
 * `to` must have all of the other's symbols. */
void spans_copy_symbol(struct sql *to, int64_t to_symbol, struct sql *from, int64_t from_symbol,
                       int64_t id_offset);
void spans_copy_all(struct sql *to, struct sql *from, int64_t id_offset);

/* Whether a file gave OHLC records at those times, and how long the longest are; else 0. */
int64_t spans_record_s(struct sql *sql, int64_t symbol_id, struct time_range times);

void spans_forget_symbol(struct sql *sql, int64_t symbol_id);
