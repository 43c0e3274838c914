#include "store/sources/positions.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/db/internal.h"
#include "store/sources/sequences.h"

#define COUNT_COLUMNS "accepted, rejected, duplicate, empty, filtered, outside, extra_records"

static const char *kind_name(enum source_kind kind)
{
    return kind == SOURCE_FILE ? "file" : kind == SOURCE_STREAM ? "stream" : "jetstream";
}

static char *copy_column(sqlite3_stmt *row, int column)
{
    struct text text = sql_text(row, column);
    return memory_string(text.data, text.length);
}

static void load_fingerprint(struct sql *sql, int64_t id, struct fingerprint *out)
{
    sqlite3_stmt *row = sql_query(
        sql, "SELECT hashed_bytes, head, tail FROM store_prints WHERE source = ?", "i", id);
    while (sql_row(sql, row)) {
        out->hashed_bytes = sqlite3_column_int64(row, 0);
        buffer_append_text(&out->head_prints, sql_text(row, 1));
        buffer_append_text(&out->tail_prints, sql_text(row, 2));
    }
    row = sql_query(sql, "SELECT first_block, hashes FROM store_blocks WHERE source = ? ORDER BY 1",
                    "i", id);
    while (sql_row(sql, row)) {
        /* A file that went on hashed its last block again. */
        size_t at = (size_t)sqlite3_column_int64(row, 0) * sizeof(uint64_t);
        out->block_hashes.length = MIN(out->block_hashes.length, at);
        buffer_append_text(&out->block_hashes, sql_text(row, 1));
    }
}

#define SELECT_SOURCES                                                                             \
    "SELECT id, position_bytes, lines, record_hash, finished, name, options, layout, "             \
    "subject, " COUNT_COLUMNS ", " SEQUENCES_RANGE_COLUMNS                                         \
    " FROM store_sources LEFT JOIN store_sequences ON source = id "

static void read_sources(struct sql *sql, sqlite3_stmt *row, struct known_sources *out)
{
    while (sql_row(sql, row)) {
        struct known_source known = {
            .position = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                         sqlite3_column_int64(row, 2), (uint64_t)sqlite3_column_int64(row, 3),
                         .finished = sqlite3_column_int(row, 4) != 0},
            .name = copy_column(row, 5),
            .options = copy_column(row, 6),
            .layout = copy_column(row, 7),
            .subject = copy_column(row, 8),
            .messages = sequences_read_range(row, 10 + VERDICT_COUNT),
        };
        for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            known.position.counts.of[verdict] = sqlite3_column_int64(row, 9 + verdict);
        }
        known.position.counts.extra_records = sqlite3_column_int64(row, 9 + VERDICT_COUNT);
        load_fingerprint(sql, known.position.source_id, &known.fingerprint);
        RESERVE(out->items, out->capacity, out->count + 1);
        out->items[out->count++] = known;
    }
}

void positions_find(struct sql *sql, enum source_kind kind, uint64_t key, struct known_sources *out)
{
    read_sources(sql,
                 sql_query(sql, SELECT_SOURCES "WHERE key = ? AND kind = ? ORDER BY id", "is",
                           (int64_t)key, kind_name(kind)),
                 out);
}

bool store_find_sources(struct store *store, enum source_kind kind, uint64_t key,
                        struct known_sources *out, struct error *err)
{
    positions_find(store_begin_reading(store), kind, key, out);
    return store_end_reading(store, err);
}

bool store_find_jetstream_sources(struct store *store, const char *stream,
                                  struct known_sources *out, struct error *err)
{
    struct sql *sql = store_begin_reading(store);
    read_sources(
        sql,
        sql_query(sql, SELECT_SOURCES "WHERE stream = ? ORDER BY last_sequence DESC", "s", stream),
        out);
    return store_end_reading(store, err);
}

void known_sources_release(struct known_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        free(sources->items[i].name);
        free(sources->items[i].options);
        free(sources->items[i].layout);
        free(sources->items[i].subject);
        fingerprint_release(&sources->items[i].fingerprint);
    }
    free(sources->items);
    *sources = (struct known_sources){0};
}

bool store_find_last_layout(struct store *store, const char *name, const char *options,
                            struct buffer *out, struct error *err)
{
    struct sql *sql = store_begin_reading(store);
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT layout FROM store_sources WHERE name = ? AND options = ? "
                                  "AND kind = 'file' ORDER BY id DESC LIMIT 1",
                                  "ss", name, options);
    while (sql_row(sql, row)) {
        buffer_append_text(out, sql_text(row, 0));
    }
    return store_end_reading(store, err);
}

bool store_read_contents(struct store *store, int64_t source_id, struct file_contents *out,
                         struct error *err)
{
    struct sql *sql = store_begin_reading(store);
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT name, first_ns, last_ns FROM store_spans JOIN "
                                  "store_symbols ON id = symbol WHERE source = ?",
                                  "i", source_id);
    *out = (struct file_contents){.first_date = INT32_MAX, .last_date = INT32_MIN};
    while (sql_row(sql, row)) {
        const struct market *market =
            catalog_market_of(&store->transaction.catalog, sql_text(row, 0));
        struct time_range times = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};
        struct date_range days =
            market_days(market != NULL ? market : store->transaction.utc, times);
        symbols_intern(&out->symbols, sql_text(row, 0));
        out->first_date = MIN(out->first_date, days.first);
        out->last_date = MAX(out->last_date, days.last);
    }
    return store_end_reading(store, err);
}

void positions_begin(struct sql *sql, struct delivery *delivery)
{
    const struct source *source = delivery->source;
    delivery->to = delivery->from;
    if (delivery->to.source_id == 0 && source->kind != SOURCE_PIPE &&
        source->kind != SOURCE_CONNECTION) {
        sql_run(sql,
                "INSERT INTO store_sources (kind, name, key, options, layout, span_s) "
                "VALUES (?, ?, ?, ?, ?, nullif(?, -1))",
                "ssissi", kind_name(source->kind), source->name, (int64_t)source->key,
                source->options, source->layout,
                source->has_records ? interval_seconds(source->span) : INT64_C(-1));
        delivery->to.source_id = sqlite3_last_insert_rowid(sql->db);
    }
}

static void save_fingerprint(struct sql *sql, int64_t id, const struct batch *batch)
{
    sql_run(sql, "DELETE FROM store_blocks WHERE source = ? AND first_block >= ?", "ii", id,
            batch->first_block);
    sql_run(sql, "INSERT INTO store_blocks VALUES (?, ?, ?)", "iib", id, batch->first_block,
            buffer_text(&batch->block_hashes));
    sql_run(sql,
            "INSERT INTO store_prints VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET "
            "hashed_bytes = ?2, head = iif(length(?3) > 0, ?3, head), tail = ?4",
            "iibb", id, batch->hashed_bytes, buffer_text(&batch->head_prints),
            buffer_text(&batch->tail_prints));
}

int64_t positions_last_id(struct sql *sql)
{
    return sql_integer(sql, sql_query(sql, "SELECT max(id) FROM store_sources", ""), 0);
}

void positions_trim_rejects(struct sql *sql)
{
    sql_run(sql, "DELETE FROM store_rejects WHERE id <= (SELECT max(id) FROM store_rejects) - ?",
            "i", (int64_t)REJECTS_KEPT);
}

static void keep_rejects(struct sql *sql, const struct delivery *delivery, int64_t now_s)
{
    size_t count = delivery->rejects.count;
    for (size_t i = 0; i < count; i++) {
        const struct reject *reject = &delivery->rejects.items[i];
        sql_run(
            sql,
            "INSERT INTO store_rejects (at_s, source, line, reason, text) VALUES (?, ?, ?, ?, ?)",
            "isiss", now_s, delivery->source->name, delivery->from.lines + reject->line,
            reject->reason, reject->text);
    }
    if (count > 0) {
        positions_trim_rejects(sql);
    }
}

void positions_advance(struct sql *sql, struct delivery *delivery, int64_t now_s)
{
    const struct batch *batch = delivery->batch;
    struct position *to = &delivery->to;
    keep_rejects(sql, delivery, now_s);
    counts_add(&to->counts, &delivery->counts);
    to->counts.of[VERDICT_REJECTED] -= batch->cut_lines;
    to->bytes = MAX(to->bytes, batch->end_bytes);
    to->lines += batch->lines;
    to->finished = delivery->last;
    if (counts_total(&batch->counts) > batch->cut_lines) {
        to->record_hash = batch->record_hash;
    }
    if (to->source_id == 0) {
        return;
    }
    const int64_t *counts = to->counts.of;
    sql_run(sql,
            "UPDATE store_sources SET (position_bytes, lines, record_hash, finished, "
            "updated_s, " COUNT_COLUMNS ") = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            "iiiiiiiiiiiii", to->bytes, to->lines, (int64_t)to->record_hash, (int64_t)to->finished,
            now_s, counts[0], counts[1], counts[2], counts[3], counts[4], counts[5],
            to->counts.extra_records, to->source_id);
    if (batch->block_hashes.length > 0) {
        save_fingerprint(sql, to->source_id, batch);
    }
    if (delivery->source->kind == SOURCE_JETSTREAM) {
        sequences_save(sql, to->source_id, delivery->source, batch);
    }
}

void positions_forget(struct sql *sql, int64_t source_id)
{
    sql_run(sql, "DELETE FROM store_spans WHERE source = ?", "i", source_id);
    sql_run(sql, "DELETE FROM store_lost_days WHERE source = ?", "i", source_id);
    sql_run(sql, "DELETE FROM store_blocks WHERE source = ?", "i", source_id);
    sql_run(sql, "DELETE FROM store_prints WHERE source = ?", "i", source_id);
    sql_run(sql, "DELETE FROM store_sources WHERE id = ?", "i", source_id);
}
