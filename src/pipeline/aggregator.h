/* Turns one chunk into its batch: the backend scans what it can, and the general reader takes the
 * rest. If a device fails, the same chunk runs on the CPU. One for each worker thread. */
#pragma once

#include "pipeline/pipeline.h"

struct folder;

struct folder *folder_create(struct engine *engine, struct store *store);
void folder_destroy(struct folder *aggregator);

/* Whether a device works on the chunk between aggregator_start() and aggregator_finish(), leaving
 * the thread free. */
bool folder_works_alone(const struct folder *aggregator);

/* The chunk has been framed, and stays in place until it is finished. One chunk at a time. */
void folder_start(struct folder *aggregator, const struct feed_setup *setup, struct chunk *chunk);
void folder_finish(struct folder *aggregator);
