/* Turns one chunk into its batch: the backend scans what it can, and the general reader takes the
 * rest. If a device fails, the same chunk runs on the CPU. One for each worker thread. */
#pragma once

#include "pipeline/pipeline.h"

struct aggregator;

struct aggregator *aggregator_create(struct engine *engine, struct store *store);
void aggregator_destroy(struct aggregator *aggregator);

/* Whether a device works on the chunk between aggregator_start() and aggregator_finish(), leaving
 * the thread free. */
bool aggregator_works_alone(const struct aggregator *aggregator);

/* The chunk has been framed, and stays in place until it is finished. One chunk at a time. */
void aggregator_start(struct aggregator *aggregator, const struct feed_setup *setup,
                      struct chunk *chunk);
void aggregator_finish(struct aggregator *aggregator);
