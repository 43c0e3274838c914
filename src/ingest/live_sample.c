#include "ingest/live_sample.h"

#include "ingest/session.h"

#define GREETING_MAX_BYTES (1 << 20)

static enum detect_result try_sample(struct live_sample *state,
                                     const struct layout_request *request, struct text sample,
                                     struct detection *out)
{
    enum detect_result result = session_detect(request, sample, SAMPLE_SOCKET, out, &state->error);
    state->has_records = out->outline.records.length > 0;
    if (result != DETECT_DONE) {
        buffer_release(&out->warnings);
    }
    return result;
}

static enum detect_result try_lines(struct live_sample *state, const struct layout_request *request,
                                    struct text bytes, bool ended, struct detection *out)
{
    enum detect_result result = DETECT_NO_RECORD;
    while (result == DETECT_NO_RECORD && state->tried_bytes < bytes.length) {
        struct text rest = text_after(bytes, state->tried_bytes);
        struct text line;
        if (!ended && memchr(rest.data, '\n', rest.length) == NULL) {
            break;
        }
        text_line(&rest, &line);
        state->tried_bytes = bytes.length - rest.length;
        if (layout_is_record(&request->given, line)) {
            result = try_sample(state, request, (struct text){bytes.data, state->tried_bytes}, out);
            result = result == DETECT_NO_RECORD && ++state->tried_lines == GREETING_LINES_MAX
                         ? DETECT_REFUSED
                         : result;
        }
    }
    return result;
}

enum detect_result live_sample_detect(struct live_sample *state,
                                      const struct layout_request *request, struct text bytes,
                                      bool ended, struct detection *out, struct error *err)
{
    enum detect_result result = DETECT_NO_RECORD;
    size_t record_bytes = format_spec(request->given.format)->record_bytes;
    if (record_bytes == 0) {
        result = try_lines(state, request, bytes, ended, out);
    } else if (bytes.length >= record_bytes) {
        result = try_sample(state, request, (struct text){bytes.data, record_bytes}, out);
    } else if (ended && bytes.length > 0) {
        result = DETECT_REFUSED;
        error_set(&state->error, ERROR_INPUT, "the only record is shorter than %zu bytes",
                  record_bytes);
    }
    if (result == DETECT_NO_RECORD && bytes.length - state->tried_bytes > LINE_MAX_BYTES + 1) {
        error_set(err, ERROR_INPUT, "a line before the first tick is longer than 64 KiB");
        return DETECT_REFUSED;
    }
    if (result == DETECT_NO_RECORD &&
        (bytes.length > GREETING_MAX_BYTES || (ended && state->has_records))) {
        result = DETECT_REFUSED;
    }
    *err = state->error;
    if (result == DETECT_REFUSED && err->kind == 0) {
        error_set(err, ERROR_INPUT, "there is no tick in the first MiB");
    }
    return result;
}
