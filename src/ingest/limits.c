#include "ingest/limits.h"

#include "format/read/number.h"

#define TICK_DAYS_DEFAULT 7
#define TICK_GIB_DEFAULT 10
#define AMOUNT_MAX 1e6

struct store_settings limits_store(const struct options *options)
{
    return (struct store_settings){options_number(options, OPTION_WAL_LIMIT_MIB) << 20,
                                   options_number(options, OPTION_MAX_SYMBOLS)};
}

static bool read_amount(const struct options *options, enum option_id id, double fallback,
                        int64_t unit, int64_t *out, struct error *err)
{
    const char *text = options_text(options, id);
    struct number number;
    double amount = text == NULL ? fallback
                    : number_parse(text_of(text), MARK_POINT, &number) && !number.abbreviated
                        ? number_to_double(&number)
                        : -1;
    if (!(amount >= 0 && amount <= AMOUNT_MAX)) {
        return error_set(err, ERROR_CONFIG,
                         "%s: '%s' is not a number from 0 to %.0f, such as 7 or 0.5",
                         option_specs[id].name, SHOWN(text_of(text)), AMOUNT_MAX);
    }
    *out = (int64_t)ceil(amount * (double)unit);
    return true;
}

bool limits_ticks(const struct options *options, struct tick_limits *out, struct error *err)
{
    out->are_set = true;
    return read_amount(options, OPTION_TICK_DAYS, TICK_DAYS_DEFAULT, DAY_S, &out->keep_s, err) &&
           read_amount(options, OPTION_TICK_GIB, TICK_GIB_DEFAULT, INT64_C(1) << 30, &out->bytes,
                       err);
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
