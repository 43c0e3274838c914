/* How far each JetStream source has read its stream. */
#pragma once

#include "store/delivery.h"
#include "store/merge_internal.h"
#include "store/sql.h"

void sequences_save(struct sql *sql, int64_t source_id, const struct source *source,
                    const struct batch *batch);

/* Refuses the shard in hand if an earlier one has read some of the same messages. */
void sequences_check_shard(struct merge *merge);
