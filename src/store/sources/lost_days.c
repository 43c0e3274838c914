#include "store/sources/lost_days.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/date.h"
#include "store/db/internal.h"
#include "store/sources/positions.h"
#include "store/sources/spans.h"

#define LOSSES_SHOWN 5

static bool is_same_file(const struct known_source *a, const struct known_source *b)
{
    return a->fingerprint.hashed_bytes == b->fingerprint.hashed_bytes &&
           text_equal(buffer_text(&a->fingerprint.block_hashes),
                      buffer_text(&b->fingerprint.block_hashes));
}

/* Whether an earlier import of the file stored symbols that the replacement lacks, as with another
 * --prefix. Those bars stay, so that import must stay known. */
static bool stored_other_symbols(struct sql *sql, struct sql *stage, int64_t source_id)
{
    sqlite3_stmt *row = sql_query(
        sql, "SELECT name FROM store_file_spans JOIN store_symbols ON id = symbol WHERE source = ?",
        "i", source_id);
    bool other = false;
    while (!other && sql_row(sql, row)) {
        other = catalog_read_id(stage, sql_text(row, 0)) == 0;
    }
    sqlite3_reset(row);
    return other;
}

static void forget_older_copies(struct sql *sql, struct sql *stage, int64_t source_id)
{
    struct known_sources known = {0};
    positions_find_alike(sql, source_id, &known);
    for (size_t own = 0; own < known.count; own++) {
        for (size_t i = 0; i < own && known.items[own].position.source_id == source_id; i++) {
            if (is_same_file(&known.items[i], &known.items[own]) &&
                !stored_other_symbols(sql, stage, known.items[i].position.source_id)) {
                positions_forget(sql, known.items[i].position.source_id);
            }
        }
    }
    known_sources_release(&known);
}

#define SOURCE_COLUMNS                                                                             \
    "id, kind, name, key, options, layout, span_s, finished, position_bytes, lines, updated_s, "   \
    "accepted, rejected, duplicate, empty, filtered, outside, history"

struct staged_sources lost_days_begin_replacing(struct sql *sql, struct sql *stage)
{
    int64_t offset = positions_last_id(sql);
    sqlite3_stmt *rows = sql_query(stage, "SELECT " SOURCE_COLUMNS " FROM store_sources", "");
    sql_copy_rows(sql, "INSERT INTO store_sources (" SOURCE_COLUMNS ")", stage, rows, offset);
    sql_copy_table(sql, stage, "store_prints", offset);
    sql_copy_table(sql, stage, "store_blocks", offset);
    rows = sql_query(stage, "SELECT id, '', 0, 0, 'replacing' FROM store_sources", "");
    sql_copy_rows(sql, "INSERT INTO store_lost_days", stage, rows, offset);
    rows = sql_query(stage,
                     "SELECT at_s, source, line, reason, text FROM store_rejects ORDER BY id", "");
    sql_copy_rows(sql, "INSERT INTO store_rejects (at_s, source, line, reason, text)", stage, rows,
                  0);
    positions_trim_rejects(sql);
    rows = sql_query(stage, "SELECT id FROM store_sources", "");
    while (sql_row(stage, rows)) {
        forget_older_copies(sql, stage, sql_int(rows, 0) + offset);
    }
    return (struct staged_sources){offset, positions_last_id(sql)};
}

void lost_days_end_replacing(struct sql *sql, struct staged_sources staged)
{
    sql_run(sql,
            "DELETE FROM store_lost_days WHERE source > ? AND source <= ? AND cause = 'replacing'",
            "ii", staged.id_offset, staged.last_id);
}

static void clear_lost_days(struct sql *sql, struct text symbol, struct date_range days)
{
    sql_run(sql,
            "INSERT INTO store_lost_days SELECT source, symbol, ?3 + 1, last_day, cause FROM "
            "store_lost_days WHERE symbol = ?1 AND first_day <= ?3 AND last_day > ?3",
            "tii", symbol, (int64_t)days.first, (int64_t)days.last);
    sql_run(sql,
            "DELETE FROM store_lost_days WHERE symbol = ?1 AND last_day >= ?2 AND "
            "first_day BETWEEN ?2 AND ?3",
            "tii", symbol, (int64_t)days.first, (int64_t)days.last);
    sql_run(sql,
            "UPDATE store_lost_days SET last_day = ?2 - 1 WHERE symbol = ?1 AND last_day >= ?2 AND "
            "first_day < ?2",
            "ti", symbol, (int64_t)days.first);
}

/* A range that holds those days in any market. */
static struct time_range times_around(struct date_range days)
{
    return (struct time_range){(days.first - INT64_C(2)) * DAY_S * SECOND_NS,
                               (days.last + INT64_C(3)) * DAY_S * SECOND_NS};
}

void lost_days_note(struct sql *sql, const struct stored_symbol *symbol, struct date_range days,
                    const struct staged_sources *replacement)
{
    struct staged_sources own = {0};
    if (replacement != NULL) {
        own = *replacement;
        clear_lost_days(sql, symbol->name, days);
    }
    struct file_spans spans = spans_find(sql, symbol->id, times_around(days));
    for (size_t i = 0; i < spans.count; i++) {
        int64_t id = spans.items[i].source_id;
        struct date_range span = market_days(symbol->market, spans.items[i].times);
        if ((id <= own.id_offset || id > own.last_id) && span.first <= days.last &&
            span.last >= days.first) {
            sql_run(sql, "INSERT INTO store_lost_days VALUES (?, ?, ?, ?, ?)", "itiis", id,
                    symbol->name, (int64_t)MAX(span.first, days.first),
                    (int64_t)MIN(span.last, days.last),
                    replacement != NULL ? "replaced" : "deleted");
            sql_run(sql, "UPDATE store_file_spans SET ticks = 0 WHERE symbol = ? AND source = ?",
                    "ii", symbol->id, id);
        }
    }
    free(spans.items);
}

void lost_days_recut(struct sql *sql, const struct stored_symbol *symbol,
                     const struct market *market)
{
    struct lost_days {
        int64_t row_id;
        struct date_range days;
    } *items = NULL;
    size_t count = 0, capacity = 0;
    sqlite3_stmt *row =
        sql_query(sql, "SELECT rowid, first_day, last_day FROM store_lost_days WHERE symbol = ?",
                  "t", symbol->name);
    while (sql_row(sql, row)) {
        struct time_range times = {
            market_usual_session(symbol->market, (int32_t)sql_int(row, 1)).start_s * SECOND_NS,
            market_usual_session(symbol->market, (int32_t)sql_int(row, 2)).end_s * SECOND_NS - 1};
        RESERVE(items, capacity, count + 1);
        items[count++] = (struct lost_days){sql_int(row, 0), market_days(market, times)};
    }
    for (size_t i = 0; i < count; i++) {
        sql_run(sql, "UPDATE store_lost_days SET first_day = ?, last_day = ? WHERE rowid = ?",
                "iii", (int64_t)items[i].days.first, (int64_t)items[i].days.last, items[i].row_id);
    }
    free(items);
}

bool lost_days_has_lost(struct sql *sql, int64_t source_id, const struct stored_symbol *symbol,
                        struct time_range times)
{
    struct date_range days = market_days(symbol->market, times);
    return sql_scalar(sql, 0,
                      "SELECT 1 FROM store_lost_days WHERE source = ? AND symbol = ? "
                      "AND first_day <= ? AND last_day >= ?",
                      "itii", source_id, symbol->name, (int64_t)days.first,
                      (int64_t)days.last) != 0;
}

bool store_read_history(struct store *store, int64_t source_id, struct file_history *out,
                        struct error *err)
{
    struct sql *sql = store_begin_reading(store);
    int shown = 0;
    sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT symbol, min(first_day), max(last_day), cause FROM store_lost_days WHERE "
                  "source = ? GROUP BY cause, symbol ORDER BY cause DESC",
                  "i", source_id);
    while (sql_row(sql, row)) {
        struct text cause = sql_text(row, 3);
        out->half_replaced |= text_is(cause, "replacing");
        out->replaced |= text_is(cause, "replaced");
        if (!text_is(cause, "replacing") && shown++ < LOSSES_SHOWN) {
            buffer_printf(
                &out->losses, "what it gave for %s %s was %s: --replace brings that back\n",
                sql_string(row, 0),
                date_format_range(sqlite3_column_int(row, 1), sqlite3_column_int(row, 2)).text,
                cause.data);
        }
    }
    return store_end_reading(store, err);
}
