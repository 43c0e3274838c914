/* One SQLite connection, for one thread at a time. After a failure every call does nothing until
 * sql_check() reports it, so a run of statements needs one check at its end. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "base/text.h"
#include "model/symbols.h"

#define BUSY_TIMEOUT_MS 2000

struct sql {
    sqlite3 *db;
    bool failed;
    struct error error;
    struct symbols texts; /* Of the statements that have been prepared. */
    sqlite3_stmt **prepared;
    size_t capacity;
};

/* Whether or not it succeeds, sql_close() must follow. */
void sql_open(struct sql *sql, const char *path, int flags);
void sql_close(struct sql *sql);

/* Returns whether all went well since the last check, and clears the failure. */
MUST_USE bool sql_check(struct sql *sql, struct error *err);

/* Records a failure that is not SQLite's. Returns false. */
bool sql_fail(struct sql *sql, const struct error *cause);

/* Begins a transaction, unless one is open. */
void sql_begin(struct sql *sql);

/* Runs statements that take no parameters, without caching them. */
void sql_script(struct sql *sql, const char *script);

/* Prepares a statement, which is cached, and binds its parameters. Each
 * letter of `types` takes an argument: i an int64_t, s a string, t a struct text, and b the same
 * as a blob. They must outlast the rows. NULL on failure. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);

/* Steps to the next row. At the end, the statement is reset. */
bool sql_row(struct sql *sql, sqlite3_stmt *statement);

/* Runs a query to its end, and returns the first column of its last row, or `fallback`. */
int64_t sql_integer(struct sql *sql, sqlite3_stmt *statement, int64_t fallback);

/* Both take the arguments of sql_query() last. */
#define sql_scalar(sql, fallback, ...) sql_integer(sql, sql_query(sql, __VA_ARGS__), fallback)
#define sql_run(sql, ...) ((void)sql_scalar(sql, 0, __VA_ARGS__))

/* Runs "`insert` VALUES (...)" on `to` for each of the `rows`, which are a query on `from`.
 * `id_offset` is added to the first column. */
void sql_copy_rows(struct sql *to, const char *insert, struct sql *from, sqlite3_stmt *rows,
                   int64_t id_offset);
#define sql_copy_table(to, from, table, id_offset)                                                 \
    sql_copy_rows(to, "INSERT INTO " table, from, sql_query(from, "SELECT * FROM " table, ""),     \
                  id_offset)

#define sql_int(statement, column) ((int64_t)sqlite3_column_int64(statement, column))

/* Valid until the next step. */
struct text sql_text(sqlite3_stmt *statement, int column);
const char *sql_string(sqlite3_stmt *statement, int column);
struct text sql_blob(sqlite3_stmt *statement, int column);
