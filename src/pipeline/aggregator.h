/* Turns one chunk into its batch: the backend scans what it can, and the general reader takes the
 * rest. If a device fails, the same chunk runs on the CPU. One for each worker thread. */
#pragma once

#include "pipeline/pipeline.h"

struct folder;

struct folder *folder_create(struct engine *engine, struct store *store);
void folder_destroy(struct folder *folder);

/* Whether a chunk goes on between folder_start() and folder_finish(). */
bool folder_works_alone(const struct folder *folder);

/* The chunk has been framed, and stays in place until it is finished. One chunk at a time. */
void folder_start(struct folder *folder, const struct feed_setup *setup, struct chunk *chunk);
void folder_finish(struct folder *folder);
