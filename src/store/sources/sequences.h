/* How far each JetStream source has read its stream. */
#pragma once

#include "store/db/sql.h"
#include "store/delivery.h"
#include "store/merge/internal.h"

#define SEQUENCES_RANGE_COLUMNS                                                                    \
    "first_sequence, last_sequence, first_ns, created_ns, seen_ns, mark_sequence, mark_ns"

/* From a row that has SEQUENCES_RANGE_COLUMNS at `column`. */
struct message_range sequences_read_range(sqlite3_stmt *row, int column);

void sequences_save(struct sql *sql, int64_t source_id, const struct source *source,
                    const struct batch *batch);

/* Refuses the current shard if an earlier one has read some of the same messages. */
void sequences_check_shard(struct merge *merge);
