#include "store/sequences.h"

#include "core/subject.h"

void sequences_save(struct sql *sql, int64_t id, const struct source *source,
                    const struct batch *batch)
{
    sql_run(sql,
            "INSERT INTO store_sequences VALUES (?1, ?2, ?3, ?4, nullif(?5, 0), ?6) "
            "ON CONFLICT DO UPDATE SET first_sequence = coalesce(first_sequence, nullif(?5, 0)), "
            "last_sequence = max(last_sequence, ?6)",
            "isisii", id, source->share.stream, source->share.created_ns, source->share.subject,
            batch->messages.first_sequence, batch->messages.last_sequence);
    if (batch->layouts.length > 0) {
        sql_run(sql, "UPDATE store_sources SET (name, options, layout) = (?, ?, ?) WHERE id = ?",
                "ssti", source->name, source->options, buffer_text(&batch->layouts), id);
    }
}

void sequences_check_shard(struct merge *merge)
{
    sqlite3_stmt *row = sql_query(&merge->shard,
                                  "SELECT stream, created_ns, first_sequence, last_sequence, "
                                  "subject FROM store_sequences WHERE first_sequence IS NOT NULL",
                                  "");
    while (sql_row(&merge->shard, row)) {
        sqlite3_stmt *met = sql_query(
            &merge->out,
            "SELECT source, subject, max(first_sequence, ?3), min(last_sequence, ?4) "
            "FROM store_sequences WHERE stream = ?1 AND created_ns = ?2 AND last_sequence >= ?3 "
            "AND first_sequence <= ?4",
            "tiii", sql_text(row, 0), (int64_t)sqlite3_column_int64(row, 1),
            (int64_t)sqlite3_column_int64(row, 2), (int64_t)sqlite3_column_int64(row, 3));
        while (sql_row(&merge->out, met)) {
            if (subjects_overlap(sql_text(met, 1), sql_text(row, 4))) {
                merge_refuse(merge, merge_shard_of(merge, sqlite3_column_int64(met, 0)),
                             "they share records of the JetStream stream %s: both read its "
                             "messages %s to %s, as %s and as %s",
                             sql_string(row, 0), sql_string(met, 2), sql_string(met, 3),
                             sql_string(met, 1), sql_string(row, 4));
            }
        }
    }
}
