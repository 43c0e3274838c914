#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/db/connection.h"
#include "store/merge/internal.h"

void merge_refuse(struct merge *merge, size_t other, const char *format, ...)
{
    struct error refusal = {ERROR_INPUT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal.text, sizeof refusal.text, format, arguments);
    va_end(arguments);
    error_wrap(&refusal, "%s and %s", merge->paths[other], merge->paths[merge->at]);
    sql_fail(&merge->out, &refusal);
}

size_t merge_shard_of(const struct merge *merge, int64_t source_id)
{
    size_t shard = merge->at;
    while (shard > 0 && merge->source_offsets[shard] >= source_id) {
        shard--;
    }
    return shard;
}

/* Whatever any shard keeps for ever, or for longest, is kept so. */
static void merge_retention(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard, "SELECT interval, keep_s FROM store_retention", "");
    while (sql_row(&merge->shard, row)) {
        sql_run(&merge->out, "INSERT INTO temp.retention VALUES (?, ?)", "ti", sql_text(row, 0),
                (int64_t)sqlite3_column_int64(row, 1));
    }
}

static bool merge_shard(struct merge *merge, struct error *err)
{
    const char *path = merge->paths[merge->at];
    bool ok = database_open_reader(&merge->shard, path, err);
    if (ok) {
        sql_begin(&merge->shard);
        merge_sources(merge);
        merge_symbols(merge);

        merge_retention(merge);
        ok = (sql_check(&merge->shard, err) || error_wrap(err, "read %s", path)) &&
             sql_check(&merge->out, err);
    }
    sql_close(&merge->shard);
    return ok;
}

static bool check_paths(char *const *paths, size_t count, struct error *err)
{
    struct stat *files = memory_new(count, sizeof *files);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = stat(paths[i], &files[i]) == 0 || error_errno(err, ERROR_INPUT, "%s", paths[i]);
        for (size_t other = 0; ok && other < i; other++) {
            ok =
                files[other].st_dev != files[i].st_dev || files[other].st_ino != files[i].st_ino ||
                error_set(err, ERROR_INPUT, "%s and %s are the same shard", paths[other], paths[i]);
        }
    }
    free(files);
    return ok;
}

static bool build(struct merge *merge, size_t count, struct error *err)
{
    struct sql *out = &merge->out;
    /* The file is thrown away unless all goes well, so it needs no journal until then. */
    sql_script(out, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                    "CREATE TEMP TABLE retention (interval, keep_s)");
    merge_begin_symbols(merge);
    for (; merge->at < count; merge->at++) {
        if (!merge_shard(merge, err)) {
            return false;
        }
    }
    merge_end_symbols(merge);
    sql_run(out,
            "INSERT INTO store_retention SELECT interval, max(keep_s) FROM temp.retention "
            "GROUP BY interval HAVING count(*) = ?",
            "i", (int64_t)count);
    merge->report->symbols = (int64_t)merge->catalog.names.count;
    merge->report->bars =
        sql_integer(out, sql_query(out, "SELECT count(*) FROM store_history", ""), 0);
    sql_script(out, "COMMIT; PRAGMA journal_mode = WAL");
    return sql_check(out, err);
}

bool merge_shards(const char *path, char *const *shards, size_t count, bool add,
                  struct merge_report *out, struct error *err)
{
    *out = (struct merge_report){0};
    struct merge merge = {.report = out, .paths = shards, .add = add};
    merge.source_offsets = memory_new(count, sizeof *merge.source_offsets);
    catalog_init(&merge.catalog);
    bool ok = check_paths(shards, count, err) && database_open_writer(&merge.out, path, err);
    if (ok) {
        sqlite3_file_control(merge.out.db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){0});
        ok = build(&merge, count, err);
    }
    sql_close(&merge.out);
    catalog_release(&merge.catalog);

    free(merge.source_offsets);
    return ok;
}
