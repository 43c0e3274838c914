#include "store/sources/lost_days.h"

#include <sys/param.h>

#include "model/date.h"
#include "store/db/internal.h"
#include "store/sources/positions.h"

#define LOSSES_SHOWN 5

/* Runs `insert` with the columns of each row of `rows`, and then `shift`. */
static void copy_rows(struct sql *sql, struct sql *stage, sqlite3_stmt *rows, const char *insert,
                      int64_t shift)
{
    while (sql_row(stage, rows)) {
        sqlite3_stmt *statement = sql_query(sql, insert, "");
        int count = sqlite3_column_count(rows);
        if (statement != NULL) {
            for (int i = 0; i < count; i++) {
                sqlite3_bind_value(statement, i + 1, sqlite3_column_value(rows, i));
            }
            sqlite3_bind_int64(statement, count + 1, shift);
        }
        sql_row(sql, statement);
    }
}

static bool is_same_file(const struct known_source *a, const struct known_source *b)
{
    return a->fingerprint.hashed_bytes == b->fingerprint.hashed_bytes &&
           text_equal(buffer_text(&a->fingerprint.block_hashes),
                      buffer_text(&b->fingerprint.block_hashes));
}

/* Whether an earlier import of the file stored symbols that the replacement lacks, as with another
 * --prefix. Those bars stay, so that import must stay known. */
static bool gave_other_symbols(struct sql *sql, struct sql *stage, int64_t source_id)
{
    sqlite3_stmt *row = sql_query(
        sql, "SELECT name FROM store_spans JOIN store_symbols ON id = symbol WHERE source = ?", "i",
        source_id);
    bool other = false;
    while (!other && sql_row(sql, row)) {
        sqlite3_stmt *staged =
            sql_query(stage, "SELECT id FROM store_symbols WHERE name = ?", "t", sql_text(row, 0));
        other = sql_integer(stage, staged, 0) == 0;
    }
    sqlite3_reset(row);
    return other;
}

static void forget_older_copies(struct sql *sql, struct sql *stage, uint64_t key, int64_t source_id)
{
    struct known_sources known = {0};
    positions_find(sql, SOURCE_FILE, key, &known);
    for (size_t own = 0; own < known.count; own++) {
        for (size_t i = 0; i < own && known.items[own].position.source_id == source_id; i++) {
            if (is_same_file(&known.items[i], &known.items[own]) &&
                !gave_other_symbols(sql, stage, known.items[i].position.source_id)) {
                positions_forget(sql, known.items[i].position.source_id);
            }
        }
    }
    known_sources_release(&known);
}

#define SOURCE_COLUMNS                                                                             \
    "kind, name, key, options, layout, span_s, finished, position_bytes, lines, updated_s, "       \
    "accepted, rejected, duplicate, empty, filtered, outside, id"

int64_t lost_days_begin_replacing(struct sql *sql, struct sql *stage)
{
    int64_t shift = positions_last_id(sql);
    copy_rows(sql, stage, sql_query(stage, "SELECT " SOURCE_COLUMNS " FROM store_sources", ""),
              "INSERT INTO store_sources (" SOURCE_COLUMNS
              ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? + ?)",
              shift);
    copy_rows(sql, stage,
              sql_query(stage, "SELECT hashed_bytes, head, tail, source FROM store_prints", ""),
              "INSERT INTO store_prints (hashed_bytes, head, tail, source) VALUES (?, ?, ?, ? + ?)",
              shift);
    copy_rows(sql, stage,
              sql_query(stage, "SELECT first_block, hashes, source FROM store_blocks", ""),
              "INSERT INTO store_blocks (first_block, hashes, source) VALUES (?, ?, ? + ?)", shift);
    copy_rows(sql, stage, sql_query(stage, "SELECT id FROM store_sources", ""),
              "INSERT INTO store_lost_days VALUES (? + ?, '', 0, 0, 'replacing')", shift);
    copy_rows(
        sql, stage,
        sql_query(stage, "SELECT at_s, source, reason, text, line FROM store_rejects ORDER BY id",
                  ""),
        "INSERT INTO store_rejects (at_s, source, reason, text, line) VALUES (?, ?, ?, ?, ? + ?)",
        0);
    positions_trim_rejects(sql);
    sqlite3_stmt *row = sql_query(stage, "SELECT key, id FROM store_sources", "");
    while (sql_row(stage, row)) {
        forget_older_copies(sql, stage, (uint64_t)sqlite3_column_int64(row, 0),
                            sqlite3_column_int64(row, 1) + shift);
    }
    return shift;
}

void lost_days_copy_spans(struct sql *sql, struct sql *stage, int64_t staged_symbol, int64_t symbol,
                          int64_t shift)
{
    copy_rows(
        sql, stage,
        sql_query(stage,
                  "SELECT ?, first_ns, last_ns, ticks, source FROM store_spans WHERE symbol = ?",
                  "ii", symbol, staged_symbol),
        "INSERT OR REPLACE INTO store_spans (symbol, first_ns, last_ns, ticks, source) "
        "VALUES (?, ?, ?, ?, ? + ?)",
        shift);
}

void lost_days_end_replacing(struct sql *sql, struct sql *stage, int64_t shift)
{
    copy_rows(sql, stage, sql_query(stage, "SELECT id FROM store_sources", ""),
              "DELETE FROM store_lost_days WHERE source = ? + ? AND cause = 'replacing'", shift);
}

static void record_lost_days(struct sql *sql, const struct symbol_days *days, const char *cause,
                             int64_t shift, int64_t last_id)
{
    const struct market *market = days->listing->market;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT source, first_ns, last_ns FROM store_spans WHERE symbol "
                                  "= ? AND (source <= ? OR source > ?)",
                                  "iii", days->listing->id, shift, last_id);
    while (sql_row(sql, row)) {
        int32_t first = market_day(market, sqlite3_column_int64(row, 1), &(struct period){0});
        int32_t last = market_day(market, sqlite3_column_int64(row, 2), &(struct period){0});
        if (first <= days->last_date && last >= days->first_date) {
            sql_run(sql, "INSERT INTO store_lost_days VALUES (?, ?, ?, ?, ?)", "itiis",
                    (int64_t)sqlite3_column_int64(row, 0), days->symbol,
                    (int64_t)MAX(first, days->first_date), (int64_t)MIN(last, days->last_date),
                    cause);
            sql_run(sql, "UPDATE store_spans SET ticks = 0 WHERE symbol = ? AND source = ?", "ii",
                    days->listing->id, (int64_t)sqlite3_column_int64(row, 0));
        }
    }
}

void lost_days_note_deletion(struct sql *sql, const struct symbol_days *days)
{
    record_lost_days(sql, days, "deleted", 0, 0);
}

static void clear_lost_days(struct sql *sql, struct text symbol, int32_t first_date,
                            int32_t last_date)
{
    sql_run(sql,
            "INSERT INTO store_lost_days SELECT source, symbol, ?3 + 1, last_day, cause FROM "
            "store_lost_days WHERE symbol = ?1 AND first_day <= ?3 AND last_day > ?3",
            "tii", symbol, (int64_t)first_date, (int64_t)last_date);
    sql_run(sql,
            "UPDATE store_lost_days SET last_day = min(last_day, ?2 - 1) WHERE symbol = ?1 AND "
            "first_day <= ?3",
            "tii", symbol, (int64_t)first_date, (int64_t)last_date);
    sql_run(sql, "DELETE FROM store_lost_days WHERE symbol = ? AND first_day > last_day", "t",
            symbol);
}

void lost_days_note_replacement(struct sql *sql, const struct symbol_days *days, int64_t shift,
                                int64_t last_id)
{
    clear_lost_days(sql, days->symbol, days->first_date, days->last_date);
    record_lost_days(sql, days, "replaced", shift, last_id);
}

bool lost_days_has_lost(struct sql *sql, int64_t source_id, struct text symbol, int32_t first_date,
                        int32_t last_date)
{
    return sql_integer(sql,
                       sql_query(sql,
                                 "SELECT 1 FROM store_lost_days WHERE source = ? AND symbol = ? "
                                 "AND first_day <= ? AND last_day >= ?",
                                 "itii", source_id, symbol, (int64_t)first_date,
                                 (int64_t)last_date),
                       0) != 0;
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
