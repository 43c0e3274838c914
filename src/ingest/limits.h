/* The settings that options give the store and the pipeline. */
#pragma once

#include "config/options.h"
#include "pipeline/pipeline.h"

struct store_settings tuning_store(const struct options *options);
struct pipeline_settings tuning_pipeline(const struct options *options);

/* The memory for clients' unfinished lines: half of --max-buffer-mib. The rest is for chunks. */
size_t tuning_unfinished_bytes(const struct options *options);

/* The limit that the command gave, or 0. It applies even when a daemon with a higher limit does the
 * work. */
int64_t tuning_own_limit(const struct options *options, enum option_id id);
