#include "store/sources/spans.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/date.h"
#include "store/bars/catalog.h"

#define SPAN_COLUMNS "source, first_ns, last_ns, ticks, record_s"

static struct file_span read_span(sqlite3_stmt *row)
{
    return (struct file_span){
        sql_int(row, 0), {sql_int(row, 1), sql_int(row, 2)}, sql_int(row, 3), sql_int(row, 4)};
}

/* The earliest time at which a span of that scale can begin, and still reach `time_ns`. */
static int64_t earliest_start_ns(int64_t scale, int64_t time_ns)
{
    __int128_t length_ns = SECOND_NS;
    while (scale-- > 0) {
        length_ns *= 10;
    }
    return (int64_t)MAX(time_ns - length_ns, INT64_MIN);
}

/* Steps `*bucket_ns` to the scale's latest bucket that begins by `time_ns`, if there is one. */
static bool find_bucket(struct sql *sql, int64_t scale, int64_t time_ns, int64_t *bucket_ns)
{
    *bucket_ns = sql_scalar(sql, INT64_MAX,
                            "SELECT bucket_ns FROM store_file_spans WHERE scale = ? AND "
                            "bucket_ns <= ? ORDER BY bucket_ns DESC LIMIT 1",
                            "ii", scale, time_ns);
    return *bucket_ns != INT64_MAX;
}

static void find_of_scale(struct sql *sql, int64_t scale, int64_t symbol_id,
                          struct time_range times, struct file_spans *out)
{
    int64_t earliest_ns = earliest_start_ns(scale, times.from_ns);
    for (int64_t bucket_ns, by_ns = times.to_ns; find_bucket(sql, scale, by_ns, &bucket_ns);
         by_ns = bucket_ns - 1) {
        sqlite3_stmt *row = sql_query(
            sql,
            "SELECT " SPAN_COLUMNS " FROM store_file_spans WHERE scale = ? AND "
            "bucket_ns = ? AND symbol = ? AND first_ns BETWEEN ? AND ? AND "
            "last_ns + max(record_s * 1000000000 - 1, 0) >= ?",
            "iiiiii", scale, bucket_ns, symbol_id, earliest_ns, times.to_ns, times.from_ns);
        while (sql_row(sql, row)) {
            RESERVE(out->items, out->capacity, out->count + 1);
            out->items[out->count++] = read_span(row);
        }
        if (bucket_ns <= earliest_ns) {
            break;
        }
    }
}

/* 0 if there is no larger one. */
static int64_t next_scale(struct sql *sql, int64_t scale)
{
    return sql_scalar(sql, 0,
                      "SELECT scale FROM store_file_spans WHERE scale > ? ORDER BY 1 LIMIT 1", "i",
                      scale);
}

static int compare_sources(const void *a, const void *b)
{
    int64_t first = ((const struct file_span *)a)->source_id;
    int64_t second = ((const struct file_span *)b)->source_id;
    return (first > second) - (first < second);
}

struct file_spans spans_find(struct sql *sql, int64_t symbol_id, struct time_range times)
{
    struct file_spans found = {0};
    for (int64_t scale = 0; !time_range_is_empty(times) && (scale = next_scale(sql, scale)) != 0;) {
        find_of_scale(sql, scale, symbol_id, times, &found);
    }
    if (found.count > 1) {
        qsort(found.items, found.count, sizeof *found.items, compare_sources);
    }
    return found;
}

static void insert(struct sql *sql, int64_t symbol_id, struct file_span span, int64_t id_offset)
{
    sql_run(sql,
            "INSERT OR REPLACE INTO store_file_spans (symbol, " SPAN_COLUMNS
            ") VALUES (?, ?, ?, ?, ?, ?)",
            "iiiiii", symbol_id, span.source_id + id_offset, span.times.from_ns, span.times.to_ns,
            span.ticks, span.record_s);
}

void spans_copy_symbol(struct sql *to, int64_t to_symbol, struct sql *from, int64_t from_symbol,
                       int64_t id_offset)
{
    struct file_spans spans = spans_find(from, from_symbol, ALL_TIMES);
    for (size_t i = 0; i < spans.count; i++) {
        insert(to, to_symbol, spans.items[i], id_offset);
    }
    free(spans.items);
}

void spans_copy_all(struct sql *to, struct sql *from, int64_t id_offset)
{
    sqlite3_stmt *row = sql_query(from,
                                  "SELECT " SPAN_COLUMNS
                                  ", name FROM store_file_spans JOIN store_symbols ON id = symbol",
                                  "");
    while (sql_row(from, row)) {
        insert(to, catalog_read_id(to, sql_text(row, 5)), read_span(row), id_offset);
    }
}

int64_t spans_record_s(struct sql *sql, int64_t symbol_id, struct time_range times)
{
    struct file_spans spans = spans_find(sql, symbol_id, times);
    int64_t record_s = 0;
    for (size_t i = 0; i < spans.count; i++) {
        record_s = MAX(record_s, spans.items[i].record_s);
    }
    free(spans.items);
    return record_s;
}

void spans_forget_symbol(struct sql *sql, int64_t symbol_id)
{
    struct file_spans spans = spans_find(sql, symbol_id, ALL_TIMES);
    for (size_t i = 0; i < spans.count; i++) {
        sql_run(sql, "DELETE FROM store_file_spans WHERE source = ? AND symbol = ?", "ii",
                spans.items[i].source_id, symbol_id);
    }
    free(spans.items);
}
