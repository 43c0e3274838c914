#include "format/format.h"

#include "base/memory.h"
#include "kernels/scan.h"

/* Six doubles: the time in seconds, open, high, low, close and volume. */
static struct decoded_record f64_decode(const char *record)
{
    double values[F64_RECORD_BYTES / sizeof(double)];
    memcpy(values, record, sizeof values);
    return (struct decoded_record){
        values[0], {values[1], values[2], values[3], values[4]}, values[5]};
}

static const struct format_spec specs[FORMAT_COUNT] = {
    [FORMAT_CSV] = {"CSV"},
    [FORMAT_JSON] = {"JSON lines", .has_messages = true},
    [FORMAT_LINE] = {"line protocol"},
    [FORMAT_F64] = {"f64", F64_RECORD_BYTES, f64_decode},
};

const struct format_spec *format_spec(enum format format)
{
    return &specs[format == FORMAT_UNKNOWN ? FORMAT_CSV : format];
}

size_t format_whole_bytes(enum format format, int64_t offset, struct text bytes)
{
    size_t record_bytes = format_spec(format)->record_bytes;
    if (record_bytes > 0) {
        return bytes.length - MIN(((size_t)offset + bytes.length) % record_bytes, bytes.length);
    }
    const char *newline = memrchr(bytes.data, '\n', bytes.length);
    return newline == NULL ? 0 : (size_t)(newline + 1 - bytes.data);
}

bool format_next_record(enum format format, struct text *rest, struct text *record)
{
    if (format_is_text(format)) {
        return text_line(rest, record);
    }
    *record = (struct text){rest->data, MIN(rest->length, format_spec(format)->record_bytes)};
    *rest = text_after(*rest, record->length);
    return record->length > 0;
}
