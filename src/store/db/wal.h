/* Keeps the write-ahead log small: checkpoints, and what happens while a reader prevents them. For
 * the writer's thread, between transactions. */
#pragma once

#include "store/db/sql.h"

struct wal {
    struct sql *sql;
    int64_t page_bytes, bytes, limit_bytes;
    int64_t warned_bytes; /* The size at the last warning, or 0 once it has shrunk. */
};

/* Takes over from SQLite's own checkpoints. `wal` must stay in place. */
void wal_attach(struct wal *wal, struct sql *sql);

/* Copies the log into the database if it has grown enough, and warns each time that it doubles. */
void wal_checkpoint(struct wal *wal);

/* Fails while the log is at its limit and cannot shrink. */
MUST_USE bool wal_make_room(struct wal *wal, struct error *err);
