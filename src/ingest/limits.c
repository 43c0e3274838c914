#include "ingest/limits.h"

struct store_settings limits_store(const struct options *options)
{
    return (struct store_settings){options_number(options, OPTION_WAL_LIMIT_MIB) << 20,
                                   options_number(options, OPTION_MAX_SYMBOLS)};
}

size_t limits_unfinished_bytes(const struct options *options)
{
    return ((size_t)options_number(options, OPTION_MAX_BUFFER_MIB) << 20) / 2;
}

struct pipeline_settings limits_pipeline(const struct options *options)
{
    /* Someone who sets only --commit-bars wants commits of that size. */
    bool spills = options_text(options, OPTION_COMMIT_BARS) == NULL ||
                  options_text(options, OPTION_SPILL_MIB) != NULL;
    return (struct pipeline_settings){
        .commit_ms = options_number(options, OPTION_COMMIT_MS),
        .commit_bars = options_number(options, OPTION_COMMIT_BARS),
        .spill_bytes = spills ? options_number(options, OPTION_SPILL_MIB) << 20 : 0,
        .line_max_bytes = (size_t)options_number(options, OPTION_MAX_LINE_BYTES),
        .live_chunks_max = (int)(limits_unfinished_bytes(options) / LIVE_CHUNK_BYTES),
    };
}

int64_t limits_own_limit(const struct options *options, enum option_id id)
{
    return options_text(options, id) == NULL ? 0 : options_number(options, id);
}
