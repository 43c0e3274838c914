/* Carries a shard's sources over, unless an earlier shard has counted the same records. */
#include <inttypes.h>

#include "store/merge/internal.h"
#include "store/sources/positions.h"
#include "store/sources/sequences.h"

static bool begin_with_one_tick(struct merge *merge, int64_t earlier_id, int64_t id)
{
    bool shared = false;
    sqlite3_stmt *own = sql_query(
        &merge->shard,
        "SELECT name, first_ns FROM store_spans JOIN store_symbols ON id = symbol WHERE source = ?",
        "i", id);
    while (sql_row(&merge->shard, own)) {
        sqlite3_stmt *same =
            sql_query(&merge->out,
                      "SELECT 1 FROM store_spans JOIN store_symbols ON id = symbol WHERE source = "
                      "? AND name = ? AND first_ns = ?",
                      "iti", earlier_id, sql_text(own, 0), (int64_t)sqlite3_column_int64(own, 1));
        shared |= sql_integer(&merge->out, same, 0) != 0;
    }
    return shared;
}

/* Files of one key begin with the same record. That may be a greeting, so they are versions of one
 * file only if they are the same, or give a symbol the same first time. */
static void compare_files(struct merge *merge, const struct known_source *earlier,
                          const struct known_source *own)
{
    size_t other = merge_shard_of(merge, earlier->position.source_id);
    if (text_equal(buffer_text(&earlier->fingerprint.block_hashes),
                   buffer_text(&own->fingerprint.block_hashes))) {
        merge_refuse(merge, other, "they share a file, imported as %s and as %s", earlier->name,
                     own->name);
    } else if (!merge->add &&
               begin_with_one_tick(merge, earlier->position.source_id, own->position.source_id)) {
        merge_refuse(merge, other, "they share a file's start: %s begins as %s does", own->name,
                     earlier->name);
    }
}

static void check_files(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard, "SELECT DISTINCT key FROM store_sources WHERE kind = 'file'", "");
    while (sql_row(&merge->shard, row)) {
        uint64_t key = (uint64_t)sqlite3_column_int64(row, 0);
        struct known_sources earlier = {0};
        struct known_sources own = {0};
        positions_find(&merge->out, SOURCE_FILE, key, &earlier);
        if (earlier.count > 0) {
            positions_find(&merge->shard, SOURCE_FILE, key, &own);
        }
        for (size_t i = 0; i < earlier.count * own.count; i++) {
            compare_files(merge, &earlier.items[i / own.count], &own.items[i % own.count]);
        }
        known_sources_release(&earlier);
        known_sources_release(&own);
    }
}

static void check_streams(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard, "SELECT name FROM store_sources WHERE kind = 'stream'", "");
    while (sql_row(&merge->shard, row)) {
        int64_t earlier_id =
            sql_integer(&merge->out,
                        sql_query(&merge->out,
                                  "SELECT id FROM store_sources WHERE name = ? AND kind = 'stream'",
                                  "t", sql_text(row, 0)),
                        0);
        if (earlier_id != 0) {
            merge_refuse(merge, merge_shard_of(merge, earlier_id),
                         "they share the first records of the stream %s", sql_string(row, 0));
        }
    }
}

/* Copies a table whose first column is an id, which gains `offset`. */
static void copy_table(struct merge *merge, const char *selection, const char *table,
                       int64_t offset)
{
    sqlite3_stmt *row = sql_query(&merge->shard, selection, "");
    struct buffer text = {0};
    buffer_printf(&text, "INSERT INTO %s VALUES (? + %" PRId64, table, offset);
    for (int i = 1; i < sqlite3_column_count(row); i++) {
        buffer_printf(&text, ", ?");
    }
    buffer_printf(&text, ")");
    sqlite3_stmt *insert = NULL;
    if (row != NULL &&
        sqlite3_prepare_v2(merge->out.db, text.data, -1, &insert, NULL) != SQLITE_OK) {
        struct error err;
        error_set(&err, ERROR_STORE, "copy %s: %s", table, sqlite3_errmsg(merge->out.db));
        sql_fail(&merge->out, &err);
    }
    while (!merge->out.failed && sql_row(&merge->shard, row)) {
        for (int i = 0; i < sqlite3_column_count(row); i++) {
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(row, i));
        }
        sql_row(&merge->out, insert);
    }
    sqlite3_finalize(insert);
    buffer_release(&text);
}

#define COPY_TABLE(merge, table, offset) copy_table(merge, "SELECT * FROM " table, table, offset)

void merge_sources(struct merge *merge)
{
    struct sql *out = &merge->out;
    int64_t offset = positions_last_id(out);
    merge->source_offsets[merge->at] = offset;
    check_files(merge);
    check_streams(merge);
    sequences_check_shard(merge);
    COPY_TABLE(merge, "store_sources", offset);
    COPY_TABLE(merge, "store_sequences", offset);
    COPY_TABLE(merge, "store_prints", offset);
    COPY_TABLE(merge, "store_blocks", offset);
    COPY_TABLE(merge, "store_lost_days", offset);
    COPY_TABLE(merge, "store_rejects",
               sql_integer(out, sql_query(out, "SELECT max(id) FROM store_rejects", ""), 0));
    positions_trim_rejects(out);
}
