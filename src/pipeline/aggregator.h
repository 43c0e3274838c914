/* Turns one chunk into a batch of partial bars. The backend scans the lines that it can, and the
 * general reader takes the rest. If a device fails, the chunk is redone on the CPU. Each worker
 * thread has one. */
#pragma once

#include "pipeline/history/history.h"
#include "pipeline/pipeline.h"

struct aggregator;

struct aggregator *aggregator_create(struct engine *engine, struct store *store,
                                     bool may_use_device);
void aggregator_destroy(struct aggregator *aggregator);

/* Starts on a framed chunk, which must stay in place until aggregator_finish(). One chunk at a
 * time. Returns whether a device works on it meanwhile, which leaves the thread free. */
bool aggregator_start(struct aggregator *aggregator, struct chunk *chunk);
void aggregator_finish(struct aggregator *aggregator);

/* Folds a chunk again, on the CPU, and lets its feed's history settle each record. */
void aggregator_fold_in_turn(struct aggregator *aggregator, struct chunk *chunk,
                             struct history *history);
