#include "store/db/sql.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"

static void note_failure(struct sql *sql)
{
    if (sql->failed) {
        return;
    }
    sql->failed = true;
    int code = sqlite3_errcode(sql->db) & 0xff;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(sql->db) : 0;
    bool is_permanent = code == SQLITE_CORRUPT || code == SQLITE_CONSTRAINT ||
                        code == SQLITE_NOTADB || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG;
    error_set(&sql->error, is_permanent ? ERROR_DAMAGED : ERROR_STORE, "%s%s%s",
              sqlite3_errmsg(sql->db), cause != 0 ? ": " : "",
              cause != 0 ? strerrordesc_np(cause) : "");
    if (code == SQLITE_CORRUPT || code == SQLITE_CONSTRAINT) {
        error_advise(&sql->error,
                     "the database is damaged, and a retry will not help: restore a backup");
    }
}

void sql_open(struct sql *sql, const char *path, int flags)
{
    *sql = (struct sql){0};
    if (sqlite3_open_v2(path, &sql->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        note_failure(sql);
        return;
    }
    sqlite3_busy_timeout(sql->db, BUSY_TIMEOUT_MS);
}

void sql_close(struct sql *sql)
{
    for (size_t i = 0; i < sql->texts.count; i++) {
        sqlite3_finalize(sql->prepared[i]);
    }
    sqlite3_close(sql->db);
    symbols_release(&sql->texts);
    free(sql->prepared);
    *sql = (struct sql){0};
}

bool sql_check(struct sql *sql, struct error *err)
{
    if (!sql->failed) {
        return true;
    }
    for (size_t i = 0; i < sql->texts.count; i++) {
        sqlite3_reset(sql->prepared[i]);
    }
    *err = sql->error;
    sql->failed = false;
    return false;
}

bool sql_fail(struct sql *sql, const struct error *cause)
{
    if (!sql->failed) {
        sql->failed = true;
        sql->error = *cause;
    }
    return false;
}

void sql_begin(struct sql *sql)
{
    if (!sql->failed && sqlite3_get_autocommit(sql->db)) {
        sql_run(sql, "BEGIN", "");
    }
}

void sql_script(struct sql *sql, const char *script)
{
    if (!sql->failed && sqlite3_exec(sql->db, script, NULL, NULL, NULL) != SQLITE_OK) {
        note_failure(sql);
    }
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    uint32_t id = symbols_find(&sql->texts, text_of(text));
    if (id != SYMBOL_NONE) {
        return sql->prepared[id];
    }
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK) {
        note_failure(sql);
        return NULL;
    }
    RESERVE(sql->prepared, sql->capacity, sql->texts.count + 1);
    sql->prepared[symbols_intern(&sql->texts, text_of(text))] = statement;
    return statement;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    sqlite3_stmt *statement = sql->failed ? NULL : prepare(sql, text);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; statement != NULL && types[i] != '\0'; i++) {
        if (types[i] == 'i') {
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
            continue;
        }
        struct text value = types[i] == 's' ? text_of(va_arg(arguments, const char *))
                                            : va_arg(arguments, struct text);
        if (types[i] == 'b') {
            sqlite3_bind_blob64(statement, i + 1, value.data, value.length, SQLITE_STATIC);
        } else {
            sqlite3_bind_text(statement, i + 1, value.data, (int)value.length, SQLITE_STATIC);
        }
    }
    va_end(arguments);
    return statement;
}

bool sql_row(struct sql *sql, sqlite3_stmt *statement)
{
    int status = sql->failed ? SQLITE_DONE : sqlite3_step(statement);
    if (status == SQLITE_ROW) {
        return true;
    }
    if (status != SQLITE_DONE) {
        note_failure(sql);
    }
    sqlite3_reset(statement);
    return false;
}

int64_t sql_integer(struct sql *sql, sqlite3_stmt *statement, int64_t fallback)
{
    while (sql_row(sql, statement)) {
        if (sqlite3_column_type(statement, 0) != SQLITE_NULL) {
            fallback = sqlite3_column_int64(statement, 0);
        }
    }
    return fallback;
}

void sql_copy_rows(struct sql *to, const char *insert, struct sql *from, sqlite3_stmt *rows,
                   int64_t id_offset)
{
    struct buffer text = {0};
    int columns = sqlite3_column_count(rows);
    buffer_printf(&text, "%s VALUES (?", insert);
    for (int i = 1; i < columns; i++) {
        buffer_printf(&text, ", ?");
    }
    buffer_printf(&text, ")");
    sqlite3_stmt *statement = rows == NULL ? NULL : sql_query(to, text.data, "");
    while (statement != NULL && sql_row(from, rows)) {
        for (int i = 0; i < columns; i++) {
            sqlite3_bind_value(statement, i + 1, sqlite3_column_value(rows, i));
        }
        if (id_offset != 0) {
            sqlite3_bind_int64(statement, 1, sql_int(rows, 0) + id_offset);
        }
        sql_row(to, statement);
    }
    buffer_release(&text);
}

struct text sql_text(sqlite3_stmt *statement, int column)
{
    const char *data = sql_string(statement, column);
    return (struct text){data, (size_t)sqlite3_column_bytes(statement, column)};
}

const char *sql_string(sqlite3_stmt *statement, int column)
{
    const char *data = (const char *)sqlite3_column_text(statement, column);
    return data == NULL ? "" : data;
}

struct text sql_blob(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    return (struct text){data == NULL ? "" : data, (size_t)sqlite3_column_bytes(statement, column)};
}
