#include "store/record_index.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/db/sql.h"

struct record_index {
    struct sql sql;
    struct buffer line;
};

struct record_index *record_index_create(void)
{
    struct record_index *index = memory_new(1, sizeof *index);
    sql_open(&index->sql, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    sql_script(&index->sql, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; BEGIN;"
                            "CREATE TABLE records (time_ns, symbol, hash, line, PRIMARY KEY "
                            "(symbol, time_ns)) WITHOUT ROWID");
    return index;
}

void record_index_destroy(struct record_index *index)
{
    if (index != NULL) {
        sql_close(&index->sql);
        buffer_release(&index->line);
        free(index);
    }
}

bool record_index_add(struct record_index *index, const struct indexed_record *record,
                      struct indexed_record *earlier, struct error *err)
{
    struct sql *sql = &index->sql;
    *earlier = (struct indexed_record){record->symbol, record->time_ns};
    sql_run(sql, "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", "itib", record->time_ns,
            record->symbol, record->values_hash, record->line);
    if (!sql->failed && sqlite3_changes(sql->db) == 0) {
        sqlite3_stmt *row =
            sql_query(sql, "SELECT hash, line FROM records WHERE symbol = ? AND time_ns = ?", "ti",
                      record->symbol, record->time_ns);
        while (sql_row(sql, row)) {
            buffer_clear(&index->line);
            buffer_append_text(&index->line, sql_text(row, 1));
            earlier->values_hash = sql_int(row, 0);
            earlier->line = buffer_text(&index->line);
        }
    }
    return sql_check(sql, err) || error_wrap(err, "look for repeated records in a temporary file");
}
