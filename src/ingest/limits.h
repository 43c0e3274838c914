/* The settings that options give the store and the pipeline. */
#pragma once

#include "config/options.h"
#include "pipeline/pipeline.h"

struct store_settings tuning_store(const struct options *options);
struct pipeline_settings tuning_pipeline(const struct options *options);

/* Half of --max-buffer-mib is for chunks, and this for the lines that clients have not finished. */
size_t tuning_unfinished_bytes(const struct options *options);

/* A limit that a command gave, or 0. It holds also when a daemon with a higher one does the work.
 */
int64_t tuning_own_limit(const struct options *options, enum option_id id);
