#include "ingest/live_sample.h"

#include "ingest/session.h"

#define GREETING_MAX_BYTES (1 << 20)

static enum detect_result try_sample(struct greeting *greeting, const struct request *request,
                                     struct text sample, struct detection *out)
{
    enum detect_result result =
        session_detect(request, sample, SAMPLE_SOCKET, out, &greeting->lack);
    greeting->has_records = out->outline.records.length > 0;
    if (result != DETECT_DONE) {
        buffer_release(&out->warnings);
    }
    return result;
}

static enum detect_result try_lines(struct greeting *greeting, const struct request *request,
                                    struct text bytes, bool ended, struct detection *out)
{
    enum detect_result result = DETECT_NO_RECORD;
    while (result == DETECT_NO_RECORD && greeting->tried_bytes < bytes.length) {
        struct text rest = text_after(bytes, greeting->tried_bytes);
        struct text line;
        if (!ended && memchr(rest.data, '\n', rest.length) == NULL) {
            break;
        }
        text_line(&rest, &line);
        greeting->tried_bytes = bytes.length - rest.length;
        if (layout_is_record(&request->given, line)) {
            result = try_sample(greeting, request, (struct text){bytes.data, greeting->tried_bytes},
                                out);
            result = result == DETECT_NO_RECORD && ++greeting->tried_lines == GREETING_LINES_MAX
                         ? DETECT_REFUSED
                         : result;
        }
    }
    return result;
}

enum detect_result greeting_detect(struct greeting *greeting, const struct request *request,
                                   struct text bytes, bool ended, struct detection *out,
                                   struct error *err)
{
    enum detect_result result = DETECT_NO_RECORD;
    size_t record_bytes = format_spec(request->given.format)->record_bytes;
    if (record_bytes == 0) {
        result = try_lines(greeting, request, bytes, ended, out);
    } else if (bytes.length >= record_bytes) {
        result = try_sample(greeting, request, (struct text){bytes.data, record_bytes}, out);
    } else if (ended && bytes.length > 0) {
        result = DETECT_REFUSED;
        error_set(&greeting->lack, ERROR_INPUT, "the only record is shorter than %zu bytes",
                  record_bytes);
    }
    if (result == DETECT_NO_RECORD && bytes.length - greeting->tried_bytes > LINE_MAX_BYTES + 1) {
        error_set(err, ERROR_INPUT, "a line before the first tick is longer than 64 KiB");
        return DETECT_REFUSED;
    }
    if (result == DETECT_NO_RECORD &&
        (bytes.length > GREETING_MAX_BYTES || (ended && greeting->has_records))) {
        result = DETECT_REFUSED;
    }
    *err = greeting->lack;
    if (result == DETECT_REFUSED && err->kind == 0) {
        error_set(err, ERROR_INPUT, "there is no tick in the first MiB");
    }
    return result;
}
