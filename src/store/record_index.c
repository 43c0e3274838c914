#include "store/record_index.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/db/sql.h"

struct record_index {
    struct sql sql;
};

struct record_index *record_index_create(void)
{
    struct record_index *index = memory_new(1, sizeof *index);
    sql_open(&index->sql, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    sql_script(&index->sql, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; BEGIN;"
                            "CREATE TABLE records (time_ns, symbol, hash, PRIMARY KEY "
                            "(symbol, time_ns)) WITHOUT ROWID");
    return index;
}

void record_index_destroy(struct record_index *index)
{
    if (index != NULL) {
        sql_close(&index->sql);

        free(index);
    }
}

bool record_index_add(struct record_index *index, const struct indexed_record *record,
                      enum record_match *match, struct error *err)
{
    struct sql *sql = &index->sql;
    *match = RECORD_IS_NEW;
    sql_run(sql, "INSERT OR IGNORE INTO records VALUES (?, ?, ?)", "iti", record->time_ns,
            record->symbol, record->values_hash);
    if (!sql->failed && sqlite3_changes(sql->db) == 0) {
        sqlite3_stmt *row =
            sql_query(sql, "SELECT hash FROM records WHERE symbol = ? AND time_ns = ?", "ti",
                      record->symbol, record->time_ns);
        while (sql_row(sql, row)) {
            *match = sql_int(row, 0) == record->values_hash ? RECORD_REPEATS : RECORD_DIFFERS;
        }
    }
    return sql_check(sql, err) || error_wrap(err, "look for repeated records in a temporary file");
}
