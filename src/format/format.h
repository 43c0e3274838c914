/* The formats of input, and where their records end. A format is either lines of text, which
 * fields.h takes apart, or records of one size, which it decodes itself.
 *
 * In some formats a line is a message that may hold many records. Input is still cut, hashed and
 * resumed by whole lines, which is what the functions here find. Only the reader sees the records
 * within one, through reader_read_next(), and gives each its own verdict. */
#pragma once

#include "base/text.h"

/* In the order of the enum. The database keeps these words. */
#define FORMAT_NAMES "csv|json|line|f64"

enum format { FORMAT_UNKNOWN = -1, FORMAT_CSV, FORMAT_JSON, FORMAT_LINE, FORMAT_F64, FORMAT_COUNT };

/* A record's numbers, before the reader has judged them. NaN is absent. */
struct decoded_record {
    double time_s;
    double prices[4]; /* Open, high, low and close. */
    double volume;
};

struct format_spec {
    const char *title;   /* For reports. */
    size_t record_bytes; /* 0 for lines of text. */
    struct decoded_record (*decode)(const char *record);
    bool has_messages; /* A line may hold many records. */
};

/* Input of an unknown format is taken for text. */
const struct format_spec *format_spec(enum format format);

static inline bool format_is_text(enum format format)
{
    return format_spec(format)->record_bytes == 0;
}

/* How many of `bytes`, which lie at `offset` in their source, come before the end of the last
 * record that ends in them. */
size_t format_whole_bytes(enum format format, int64_t offset, struct text bytes);

/* Takes the next record from `rest`, without its newline. It may be cut short. False when nothing
 * is left. */
bool format_next_record(enum format format, struct text *rest, struct text *record);
