#include "ingest/session.h"

#include "base/memory.h"
#include "config/preset.h"
#include "config/settings.h"

#define GREETING_MAX_BYTES (1 << 20)

bool session_options(struct options *own, const struct options *inherited,
                     struct layout_request *out, struct error *err)
{
    if (!preset_apply(own, err)) {
        return false;
    }
    options_inherit(own, inherited);
    return settings_request(own, out, err);
}

struct transcoder session_transcoder(const struct layout_request *request, const char *encoding)
{
    return (struct transcoder){encoding, format_is_text(request->given.format)
                                             ? TRANSCODER_UNDECIDED
                                             : TRANSCODER_VERBATIM};
}

enum detect_result session_detect(const struct layout_request *request, struct text sample,
                                  enum sample_kind kind, struct detection *out, struct error *err)
{
    enum detect_result result = detect_layout(request, sample, kind, out, err);
    if (result == DETECT_DONE && !request->venues_given) {
        preset_settle_venues(sample, &out->layout);
    }
    return result;
}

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

bool session_check_symbol(const struct detection *detection, const char *way_out, struct error *err)
{
    return !detection->needs_symbol || detection->layout.symbol[0] != '\0' ||
           error_set(err, ERROR_INPUT, "the records have no symbol: %s", way_out);
}

bool session_start(struct session *session, const struct layout *layout, struct error *err)
{
    struct feed_setup *setup = &session->setup;
    if (layout_has_totals(layout) && layout->order == RECORDS_NEWEST_FIRST) {
        return error_set(
            err, ERROR_INPUT,
            "the records run newest first, and --cumulative needs them oldest first: sort them");
    }
    if (!layout_load_zone(layout, &session->input_zone, err)) {
        return false;
    }
    session->layout = *layout;
    setup->layout = &session->layout;
    setup->input_zone = session->input_zone;
    setup->source.has_records = layout->shape == SHAPE_RECORD;
    setup->source.span = layout->span;
    if (setup->source.layout == NULL) {
        layout_save(layout, &session->layout_text);
        setup->source.layout = buffer_string(&session->layout_text);
    }
    if (session->feed == NULL) {
        session->feed = feed_create(session->pipeline, session, 0);
    }
    feed_start(session->feed, setup);
    return true;
}

void session_submit(struct session *session, struct chunk *chunk)
{
    chunk->setup = session->chunk_setup != NULL ? session->chunk_setup : chunk->setup;
    chunk->offset = session->offset;
    session->offset += (int64_t)chunk->length;
    chunk->notes = session->notes;
    session->notes = (struct batch){0};
    if (chunk->data != NULL) {
        chunk_carry(chunk, &session->unfinished);
    }
    feed_submit(session->feed, chunk);
}

bool session_keep_if_unfinished(struct session *session, struct text bytes)
{
    struct buffer *kept = &session->unfinished;
    if (format_whole_bytes(session->layout.format, session->offset, bytes) > 0) {
        return false;
    }
    buffer_append_text(kept, bytes);
    buffer_consume(kept, kept->length > 2 * LOOK_BACK_BYTES ? kept->length - LOOK_BACK_BYTES : 0);
    session->offset += (int64_t)bytes.length;
    return true;
}

void session_push(struct session *session, struct text bytes, enum take_mode mode,
                  enum chunk_ending ending)
{
    struct chunk *chunk;
    while ((ending != ENDING_NONE || !session_keep_if_unfinished(session, bytes)) &&
           (chunk = feed_take(session->feed, mode)) != NULL) {
        chunk->length = MIN(bytes.length, feed_chunk_bytes(session->feed));
        memcpy(chunk->data, bytes.data, chunk->length);
        bytes = text_after(bytes, chunk->length);
        if (bytes.length == 0) {
            chunk->ending = ending;
            ending = ENDING_NONE;
        }
        session_submit(session, chunk);
    }
}

void session_close(struct session *session)
{
    feed_close(session->feed);
    zone_destroy(session->input_zone);
    batch_release(&session->notes);
    buffer_release(&session->layout_text);
    buffer_release(&session->unfinished);
    *session = (struct session){session->pipeline, session->setup};
}
