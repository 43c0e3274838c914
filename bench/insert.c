/* insert FROM.db TO.db: the least time in which SQLite can store the bars of an import.
 *
 * It reads the largest table of FROM.db into memory, in key order. Then it inserts those rows into
 * a table of the same definition in TO.db, in one durable transaction through the write-ahead log,
 * and prints the seconds that this took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <sqlite3.h>

#define ROWS_PER_STATEMENT 32

struct table {
    char *name, *definition;
    int columns;
    sqlite3_int64 rows;
    struct value {
        int type;
        int length;
        union {
            sqlite3_int64 integer;
            double real;
            const void *bytes;
        };
    } * values;
};

static void check(sqlite3 *db, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
        fprintf(stderr, "insert: %s\n", sqlite3_errmsg(db));
        exit(EXIT_FAILURE);
    }
}

/* Frees `sql`. */
static sqlite3_stmt *prepare(sqlite3 *db, char *sql)
{
    sqlite3_stmt *statement;
    check(db, sqlite3_prepare_v2(db, sql, -1, &statement, NULL));
    sqlite3_free(sql);
    return statement;
}

static sqlite3_int64 select_number(sqlite3 *db, char *sql)
{
    sqlite3_stmt *select = prepare(db, sql);
    check(db, sqlite3_step(select));
    sqlite3_int64 number = sqlite3_column_int64(select, 0);
    sqlite3_finalize(select);
    return number;
}

static struct table find_largest(sqlite3 *db)
{
    struct table largest = {0};
    sqlite3_stmt *tables =
        prepare(db, sqlite3_mprintf("SELECT name, sql FROM sqlite_schema WHERE type = 'table'"));
    while (sqlite3_step(tables) == SQLITE_ROW) {
        const unsigned char *name = sqlite3_column_text(tables, 0);
        sqlite3_int64 rows = select_number(db, sqlite3_mprintf("SELECT count(*) FROM %s", name));
        if (rows > largest.rows) {
            largest =
                (struct table){sqlite3_mprintf("%s", name),
                               sqlite3_mprintf("%s", sqlite3_column_text(tables, 1)), .rows = rows};
        }
    }
    sqlite3_finalize(tables);
    return largest;
}

static struct value copy_value(sqlite3_value *from)
{
    struct value value = {sqlite3_value_type(from)};
    if (value.type == SQLITE_INTEGER) {
        value.integer = sqlite3_value_int64(from);
    } else if (value.type == SQLITE_FLOAT) {
        value.real = sqlite3_value_double(from);
    } else if (value.type != SQLITE_NULL) {
        value.bytes = sqlite3_value_blob(sqlite3_value_dup(from));
        value.length = sqlite3_value_bytes(from);
    }
    return value;
}

static void load_rows(sqlite3 *db, struct table *table)
{
    sqlite3_stmt *select = prepare(db, sqlite3_mprintf("SELECT * FROM %s", table->name));
    table->columns = sqlite3_column_count(select);
    table->values = calloc((size_t)(table->rows * table->columns) + 1, sizeof *table->values);
    check(db, table->values == NULL ? SQLITE_NOMEM : SQLITE_OK);
    for (struct value *next = table->values; sqlite3_step(select) == SQLITE_ROW;) {
        for (int column = 0; column < table->columns; column++) {
            *next++ = copy_value(sqlite3_column_value(select, column));
        }
    }
    sqlite3_finalize(select);
}

static void bind(sqlite3_stmt *insert, int index, const struct value *value)
{
    if (value->type == SQLITE_INTEGER) {
        sqlite3_bind_int64(insert, index, value->integer);
    } else if (value->type == SQLITE_FLOAT) {
        sqlite3_bind_double(insert, index, value->real);
    } else if (value->type == SQLITE_TEXT) {
        sqlite3_bind_text(insert, index, value->bytes, value->length, SQLITE_STATIC);
    } else if (value->type == SQLITE_BLOB) {
        sqlite3_bind_blob(insert, index, value->bytes, value->length, SQLITE_STATIC);
    } else {
        sqlite3_bind_null(insert, index);
    }
}

/* Inserts `rows` at a time from row `first`, while that many are left. Returns the next row. */
static sqlite3_int64 insert_rows(sqlite3 *db, const struct table *table, sqlite3_int64 first,
                                 int rows)
{
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql, "INSERT OR FAIL INTO %s VALUES (?", table->name);
    for (int i = 1; i < rows * table->columns; i++) {
        sqlite3_str_appendall(sql, i % table->columns == 0 ? "), (?" : ", ?");
    }
    sqlite3_str_appendall(sql, ")");
    sqlite3_stmt *insert = prepare(db, sqlite3_str_finish(sql));
    for (; first + rows <= table->rows; first += rows) {
        for (int i = 0; i < rows * table->columns; i++) {
            bind(insert, i + 1, &table->values[first * table->columns + i]);
        }
        check(db, sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    return first;
}

static void store(const char *path, const struct table *table, sqlite3_int64 page_bytes)
{
    sqlite3 *db;
    int status = sqlite3_open_v2(
        path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    check(db, status);
    char *setup = sqlite3_mprintf("PRAGMA page_size = %lld; PRAGMA journal_mode = WAL;"
                                  "PRAGMA synchronous = FULL; BEGIN; %s",
                                  page_bytes, table->definition);
    check(db, sqlite3_exec(db, setup, NULL, NULL, NULL));
    sqlite3_free(setup);
    insert_rows(db, table, insert_rows(db, table, 0, ROWS_PER_STATEMENT), 1);
    check(db, sqlite3_exec(db, "COMMIT", NULL, NULL, NULL));
    sqlite3_close(db); /* This moves the log into the database. */
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: insert FROM.db TO.db\n", stderr);
        return EXIT_FAILURE;
    }
    sqlite3 *from;
    int status = sqlite3_open_v2(argv[1], &from, SQLITE_OPEN_READONLY, NULL);
    check(from, status);
    struct table table = find_largest(from);
    load_rows(from, &table);
    sqlite3_int64 page_bytes = select_number(from, sqlite3_mprintf("PRAGMA page_size"));
    sqlite3_close(from);

    double started_s = now_s();
    store(argv[2], &table, page_bytes);
    printf("%f\n", now_s() - started_s);
    free(table.values);
    return EXIT_SUCCESS;
}
