/* Looks after the files of an open database, between transactions: keeps the write-ahead log small,
 * and notices when a file is deleted or replaced. */
#include "store/db/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define CHECKPOINT_FROM_BYTES (16 << 20)
#define WARN_FROM_BYTES (64 << 20)
#define SHORT_WAIT_MS 100 /* Long enough for short read transactions to end. */

static void note(struct store *store, const char *path, const char *suffix)
{
    struct database_file *file = &store->files[store->file_count];
    struct stat status;
    snprintf(file->path, sizeof file->path, "%s%s", path, suffix);
    if (stat(file->path, &status) == 0) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        store->file_count++;
    }
}

static bool is_gone(const struct database_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0
               ? status.st_dev != file->device || status.st_ino != file->inode
               : errno == ENOENT || errno == ENOTDIR;
}

/* The failure is permanent, since a file that comes back may have been changed. */
bool store_check_files(struct store *store, struct error *err)
{
    for (size_t i = 0; store->lost_file == NULL && i < store->file_count; i++) {
        if (is_gone(&store->files[i])) {
            store->lost_file = &store->files[i];
            /* If only the log is gone, this saves its commits. If the database is gone, this keeps
             * the log from being applied to a new one. */
            sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        }
    }
    return store->lost_file == NULL ||
           error_set(err, ERROR_STORE,
                     "%s was deleted or replaced while it was open, so "
                     "nothing more is stored until candled is started again",
                     store->lost_file->path);
}

static int on_commit(void *context, sqlite3 *db, const char *schema, int pages)
{
    (void)db, (void)schema;
    struct store *store = context;
    store->log.bytes = pages * store->log.page_bytes;
    return SQLITE_OK;
}

void store_watch_files(struct store *store)
{
    const char *real = sqlite3_db_filename(store->sql.db, "main");
    note(store, store->path, "");
    note(store, real, "-wal");
    note(store, real, "-shm");
    store->log.page_bytes = sql_scalar(&store->sql, 0, "PRAGMA page_size", "");
    sqlite3_wal_hook(store->sql.db, on_commit, store);
}

static int truncate_log(struct store *store)
{
    sqlite3_busy_timeout(store->sql.db, SHORT_WAIT_MS);
    int status =
        sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->sql.db, BUSY_TIMEOUT_MS);
    store->log.bytes = status == SQLITE_OK ? 0 : store->log.bytes;
    return status;
}

static const char *describe_failure(int status)
{
    return status == SQLITE_BUSY ? "a reader's open transaction keeps it from shrinking"
                                 : sqlite3_errstr(status);
}

/* Copies the log into the database if it has grown enough, and warns each time that it doubles. */
void store_checkpoint(struct store *store)
{
    if (store->log.bytes >=
        MAX(MIN(WARN_FROM_BYTES, store->log.limit_bytes / 4), 2 * store->log.warned_bytes)) {
        int status = truncate_log(store);
        if (status != SQLITE_OK) {
            store->log.warned_bytes = store->log.bytes;
            log_warning(
                "the write-ahead log has grown to %.1f MiB, and %s; writing stops at %" PRId64
                " MiB",
                (double)store->log.bytes / (1 << 20), describe_failure(status),
                store->log.limit_bytes >> 20);
        }
    } else if (store->log.bytes >= CHECKPOINT_FROM_BYTES) {
        /* If it fails, the log still has everything, and its limit holds new commits back. */
        sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    }
    if (store->log.bytes < store->log.warned_bytes) {
        store->log.warned_bytes = 0;
        log_info("the write-ahead log has shrunk again");
    }
}

bool store_check_log(struct store *store, struct error *err)
{
    int status = store->log.bytes < store->log.limit_bytes ? SQLITE_OK : truncate_log(store);
    return status == SQLITE_OK ||
           error_set(err, ERROR_STORE, "the write-ahead log has reached --wal-limit-mib, and %s",
                     describe_failure(status));
}
