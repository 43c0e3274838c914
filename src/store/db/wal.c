#include "store/db/wal.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"

#define CHECKPOINT_FROM_BYTES (16 << 20)
#define WARN_FROM_BYTES (64 << 20)
#define SHORT_WAIT_MS 100 /* For readers that overlap each other, none of which stays long. */

static int on_commit(void *context, sqlite3 *db, const char *schema, int pages)
{
    (void)db, (void)schema;
    struct wal *wal = context;
    wal->bytes = pages * wal->page_bytes;
    return SQLITE_OK;
}

void wal_attach(struct wal *wal, struct sql *sql)
{
    wal->sql = sql;
    wal->page_bytes = sql_integer(sql, sql_query(sql, "PRAGMA page_size", ""), 0);
    sqlite3_wal_hook(sql->db, on_commit, wal);
}

static int empty(struct wal *wal)
{
    sqlite3_busy_timeout(wal->sql->db, SHORT_WAIT_MS);
    int status =
        sqlite3_wal_checkpoint_v2(wal->sql->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(wal->sql->db, BUSY_TIMEOUT_MS);
    wal->bytes = status == SQLITE_OK ? 0 : wal->bytes;
    return status;
}

static const char *obstacle(int status)
{
    return status == SQLITE_BUSY ? "a reader's open transaction keeps it from shrinking"
                                 : sqlite3_errstr(status);
}

void wal_checkpoint(struct wal *wal)
{
    if (wal->bytes >= MAX(MIN(WARN_FROM_BYTES, wal->limit_bytes / 4), 2 * wal->warned_bytes)) {
        int status = empty(wal);
        if (status != SQLITE_OK) {
            wal->warned_bytes = wal->bytes;
            log_warning(
                "the write-ahead log has grown to %.1f MiB, and %s; writing stops at %" PRId64
                " MiB",
                (double)wal->bytes / (1 << 20), obstacle(status), wal->limit_bytes >> 20);
        }
    } else if (wal->bytes >= CHECKPOINT_FROM_BYTES) {
        /* If it fails, the log still has everything, and its limit holds new commits back. */
        sqlite3_wal_checkpoint_v2(wal->sql->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    }
    if (wal->bytes < wal->warned_bytes) {
        wal->warned_bytes = 0;
        log_info("the write-ahead log has shrunk again");
    }
}

bool wal_make_room(struct wal *wal, struct error *err)
{
    int status = wal->bytes < wal->limit_bytes ? SQLITE_OK : empty(wal);
    return status == SQLITE_OK ||
           error_set(err, ERROR_STORE, "the write-ahead log has reached --wal-limit-mib, and %s",
                     obstacle(status));
}
