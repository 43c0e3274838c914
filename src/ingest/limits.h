/* Converts options into the limits of the store and the pipeline. */
#pragma once

#include "config/options.h"
#include "pipeline/pipeline.h"

struct store_settings limits_store(const struct options *options);
struct pipeline_settings limits_pipeline(const struct options *options);

/* Of a daemon. */
MUST_USE bool limits_ticks(const struct options *options, struct tick_limits *out,
                           struct error *err);

/* The memory for clients' unfinished lines: half of --max-buffer-mib. The rest is for chunks. */
size_t limits_unfinished_bytes(const struct options *options);

/* The value that the command line gave, or 0. It applies even when a daemon with a higher limit
 * does the work. */
int64_t limits_own_limit(const struct options *options, enum option_id id);
