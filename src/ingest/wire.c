#include "ingest/wire.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/transcoder.h"
#include "config/hello.h"
#include "config/preset.h"
#include "config/settings.h"
#include "ingest/files/opening.h"
#include "ingest/live_sample.h"
#include "store/known.h"

#define EARLY_READ_BYTES 16384

enum stage {
    STAGE_HELLO,
    STAGE_QUEUED,
    STAGE_ENCODING,
    STAGE_LAYOUT,
    STAGE_RUNNING,
    STAGE_SETTLING, /* No more is read, and what was is being committed. */
    STAGE_OVER,
};

struct intake {
    const struct intake_terms *terms;
    char name[STREAM_NAME_MAX_BYTES + 1]; /* The stream's, or the peer's. */
    enum stage stage;
    struct options options;
    struct request request;
    struct transcoder *transcoder;
    struct buffer inbox; /* Before STAGE_RUNNING all bytes; then the unfinished record. */
    struct greeting greeting;
    struct known_sources known; /* The stream, if it has been seen before. */
    struct buffer reading, layout_text;
    struct layout layout;
    struct zone *input_zone;

    struct feed_setup setup;
    struct feed *feed;
    struct chunk *lent;
    int64_t offset;

    bool needs_token, said_hello, owes_ready, ended, failed;
    enum intake_ending ending;
    struct error error;
    int64_t acknowledged;
};

struct intake *intake_create(const struct intake_terms *terms, const char *name,
                             const struct address *peer, void (*on_change)(void *context),
                             void *context)
{
    struct intake *intake = memory_new(1, sizeof *intake);
    intake->terms = terms;
    intake->setup = (struct feed_setup){.layout = &intake->layout,
                                        .origin = terms->origin,
                                        .on_change = on_change,
                                        .context = context};
    text_show(text_of(name), intake->name, sizeof intake->name);
    intake->needs_token = access_needs_token(terms->access, peer);
    if (!access_allows(terms->access, peer)) {
        intake_refuse(intake,
                      &(struct error){ERROR_NETWORK, "your address is in no network of --allow"});
    }
    return intake;
}

void intake_destroy(struct intake *intake)
{
    feed_close(intake->feed);
    zone_destroy(intake->input_zone);
    transcoder_destroy(intake->transcoder);
    known_sources_release(&intake->known);
    options_release(&intake->options);
    buffer_release(&intake->inbox);
    buffer_release(&intake->reading);
    buffer_release(&intake->layout_text);
    free(intake);
}

const char *intake_stream(const struct intake *intake)
{
    return options_text(&intake->options, OPTION_STREAM);
}

bool intake_is_queued(const struct intake *intake)
{
    return intake->stage == STAGE_QUEUED;
}

bool intake_wants_bytes(const struct intake *intake)
{
    return intake->stage != STAGE_QUEUED && intake->stage <= STAGE_RUNNING;
}

static bool is_binary(const struct intake *intake)
{
    return intake->request.given.format == FORMAT_F64;
}

static void submit(struct intake *intake, struct chunk *chunk)
{
    chunk->offset = intake->offset;
    intake->offset += (int64_t)chunk->length;
    chunk_carry(chunk, &intake->inbox, is_binary(intake));
    feed_submit(intake->feed, chunk);
}

/* Bytes that end no record only wait, so that a slow sender costs no chunk and no commit. */
static bool keep_if_unfinished(struct intake *intake, struct text bytes)
{
    struct buffer *inbox = &intake->inbox;
    if (is_binary(intake) ? inbox->length + bytes.length >= F64_RECORD_BYTES
                          : memchr(bytes.data, '\n', bytes.length) != NULL) {
        return false;
    }
    buffer_append_text(inbox, bytes);
    buffer_consume(inbox,
                   inbox->length > 2 * LOOK_BACK_BYTES ? inbox->length - LOOK_BACK_BYTES : 0);
    intake->offset += (int64_t)bytes.length;
    return true;
}

static void push(struct intake *intake, struct text bytes)
{
    for (struct chunk *chunk; bytes.length > 0 && !keep_if_unfinished(intake, bytes) &&
                              (chunk = feed_take(intake->feed, TAKE_ANYWAY)) != NULL;) {
        chunk->length = MIN(bytes.length, feed_chunk_bytes(intake->feed));
        memcpy(chunk->data, bytes.data, chunk->length);
        bytes = text_after(bytes, chunk->length);
        submit(intake, chunk);
    }
}

/* What has been read is still committed. */
static void finish(struct intake *intake)
{
    if (intake->stage != STAGE_RUNNING) {
        buffer_release(&intake->inbox);
        intake->stage = STAGE_SETTLING;
        return;
    }
    bool is_cut = intake->inbox.length > 0 && intake->ended && intake->ending == INTAKE_CLOSED;
    struct chunk *chunk = is_cut ? feed_take(intake->feed, TAKE_ANYWAY) : NULL;
    if (chunk != NULL) {
        chunk->ending = ENDING_CUT;
        submit(intake, chunk);
    }
    buffer_release(&intake->inbox);
    feed_finish(intake->feed);
    intake->stage = STAGE_SETTLING;
}

static void fail(struct intake *intake)
{
    intake->failed = true;
    finish(intake);
}

void intake_refuse(struct intake *intake, const struct error *cause)
{
    if (intake->stage <= STAGE_RUNNING) {
        intake->error = *cause;
        fail(intake);
    }
}

bool intake_has_a_line(const struct intake *intake)
{
    struct text bytes = buffer_text(&intake->inbox);
    return intake->said_hello || intake->stage >= STAGE_RUNNING ||
           memchr(bytes.data, '\n', bytes.length) != NULL;
}

size_t intake_unfinished_bytes(const struct intake *intake)
{
    return intake->inbox.length;
}

static bool is_trusted(const struct intake *intake)
{
    const char *token = options_text(&intake->options, OPTION_TOKEN);
    return !intake->needs_token || access_is_token(intake->terms->access, text_of(token));
}

/* The token goes first, since the other options can make the daemon read files. */
static bool check_token(struct intake *intake, struct error *err)
{
    return is_trusted(intake) ||
           error_set(err, ERROR_NETWORK,
                     options_text(&intake->options, OPTION_TOKEN) != NULL
                         ? "the token is wrong"
                         : "this listener needs a token: begin with '" HELLO_WORD " token=SECRET'");
}

static bool take_options(struct intake *intake, struct error *err)
{
    if (!preset_apply(&intake->options, err)) {
        return false;
    }
    options_inherit(&intake->options, intake->terms->options);
    settings_describe_reading(&intake->options, true, &intake->reading);
    return settings_request(&intake->options, &intake->request, err);
}

static bool read_hello(struct intake *intake, bool ended, struct error *err)
{
    struct text rest = buffer_text(&intake->inbox);
    struct text line = {0};
    text_skip(&rest, BYTE_ORDER_MARK);
    bool whole = ended || memchr(rest.data, '\n', rest.length) != NULL;
    bool may_be = memcmp(rest.data, HELLO_WORD " ", MIN(rest.length, strlen(HELLO_WORD))) == 0;
    if (!whole && (may_be || intake->inbox.length < MARK_BYTES)) {
        return rest.length <= LINE_MAX_BYTES ||
               error_set(err, ERROR_INPUT, "the hello is longer than 64 KiB");
    }
    if (text_line(&rest, &line) && hello_is(line)) {
        if (!hello_parse(line, &intake->options, err)) {
            if (!is_trusted(intake)) { /* The word at fault may be the secret, out of its place. */
                error_set(err, ERROR_NETWORK,
                          "the hello is malformed; with the right token first, this says how");
            }
            return false;
        }
        buffer_consume(&intake->inbox, intake->inbox.length - rest.length);
        intake->said_hello = true;
    }
    if (!check_token(intake, err)) {
        return false;
    }
    if (intake_stream(intake) != NULL) {
        text_copy(text_of(intake_stream(intake)), intake->name, sizeof intake->name);
    }
    intake->stage = intake_stream(intake) != NULL ? STAGE_QUEUED : STAGE_ENCODING;
    return take_options(intake, err);
}

static bool choose_encoding(struct intake *intake, bool ended, struct error *err)
{
    struct buffer raw = intake->inbox;
    if (raw.length < MARK_BYTES && !ended) {
        return true;
    }
    intake->stage = STAGE_LAYOUT;
    const char *encoding =
        is_binary(intake)
            ? NULL
            : transcoder_choose(buffer_text(&raw), options_text(&intake->options, OPTION_ENCODING));
    if (encoding == NULL) {
        return true;
    }
    intake->inbox = (struct buffer){0};
    bool ok = transcoder_create(encoding, &intake->transcoder, err) &&
              transcoder_convert(intake->transcoder, buffer_text(&raw), &intake->inbox, err);
    buffer_release(&raw);
    return ok;
}

/* `records` lies in the inbox. */
static bool start_feed(struct intake *intake, struct text records, enum source_kind kind,
                       struct error *err)
{
    const struct layout *layout = &intake->layout;
    if (!opening_load_zone(layout, &intake->input_zone, err)) {
        return false;
    }
    layout_save(layout, &intake->layout_text);
    intake->setup.input_zone = intake->input_zone;
    intake->setup.source = (struct source){kind,
                                           intake->name,
                                           fingerprint_hash(text_of(intake->name)),
                                           buffer_string(&intake->reading),
                                           buffer_string(&intake->layout_text),
                                           intake->terms->rules,
                                           layout->shape == SHAPE_RECORD,
                                           layout->span,
                                           .dedup = intake->request.dedup};
    intake->feed = feed_create(intake->terms->pipeline, intake, 0);
    feed_start(intake->feed, &intake->setup);
    intake->stage = STAGE_RUNNING;
    struct buffer early = intake->inbox;
    intake->inbox = (struct buffer){0};
    push(intake, records);
    buffer_release(&early);
    return true;
}

static bool find_layout(struct intake *intake, bool ended, struct error *err)
{
    struct text bytes = buffer_text(&intake->inbox);
    if (intake->known.count > 0) {
        layout_load(text_of(intake->known.items->layout), &intake->layout);
        layout_update_identity(&intake->layout, &intake->request.given);
        if (!is_binary(intake)) {
            text_skip(&bytes, BYTE_ORDER_MARK);
        }
        return start_feed(intake, bytes, SOURCE_STREAM, err);
    }
    struct detection detection;
    enum detect_result result =
        greeting_detect(&intake->greeting, &intake->request, bytes, ended, &detection, err);
    if (result == DETECT_REFUSED && hello_may_hold_secret(bytes)) {
        return error_set(err, ERROR_INPUT,
                         "a hello must be the first line, and begin with '" HELLO_WORD " '");
    }
    if (result != DETECT_DONE) {
        struct buffer fitting = {0};
        if (result != DETECT_NO_RECORD && options_text(&intake->options, OPTION_PRESET) == NULL) {
            preset_list(bytes, &fitting);
        }
        if (fitting.length > 0) {
            error_advise(err, "it looks like input for --preset %s", fitting.data);
        }
        buffer_release(&fitting);
        return result == DETECT_NO_RECORD;
    }
    struct text warnings = buffer_text(&detection.warnings);
    for (struct text line; text_line(&warnings, &line);) {
        log_gated(pipeline_log_gate(intake->terms->pipeline), LEVEL_WARNING, "%s: %.*s",
                  intake->name, TEXT_ARGS(line));
    }
    buffer_release(&detection.warnings);
    if (detection.needs_symbol && detection.layout.symbol[0] == '\0') {
        return error_set(err, ERROR_INPUT,
                         "the records have no symbol: give --symbol, or begin with '" HELLO_WORD
                         " symbol=NAME'");
    }
    intake->layout = detection.layout;
    intake->setup.position.lines = detection.outline.skipped_lines;
    struct text records = text_between(detection.outline.records.data, text_end(bytes));
    /* A stream must not keep a layout that was taken from a cut line. */
    bool is_whole = is_binary(intake) || memchr(records.data, '\n', records.length) != NULL;
    return start_feed(intake, records,
                      intake_stream(intake) != NULL && is_whole ? SOURCE_STREAM : SOURCE_CONNECTION,
                      err);
}

static void advance(struct intake *intake)
{
    struct error *err = &intake->error;
    bool ended = intake->ended && intake->ending == INTAKE_CLOSED;
    bool ok = (intake->stage != STAGE_HELLO || read_hello(intake, ended, err)) &&
              (intake->stage != STAGE_ENCODING || choose_encoding(intake, ended, err)) &&
              (intake->stage != STAGE_LAYOUT || find_layout(intake, ended, err));
    if (!ok) {
        fail(intake);
    } else if (intake->ended && (intake->stage != STAGE_QUEUED || !ended)) {
        finish(intake);
    }
}

void intake_admit(struct intake *intake)
{
    struct store *store = pipeline_store(intake->terms->pipeline);
    if (!store_find_sources(store, SOURCE_STREAM, fingerprint_hash(text_of(intake->name)),
                            &intake->known, &intake->error)) {
        fail(intake);
        return;
    }
    const struct known_source *known = intake->known.items;
    if (known != NULL) {
        intake->setup.position = known->position;
        intake->setup.position.bytes = 0;
        intake->acknowledged = counts_total(&known->position.counts);
    }
    if (known != NULL && !settings_read_alike(known->options, buffer_string(&intake->reading))) {
        error_set(&intake->error, ERROR_INPUT,
                  "the stream began with other options (%s): give those, or use a new name",
                  settings_show_reading(known->options).text);
        fail(intake);
        return;
    }
    intake->owes_ready = true;
    intake->stage = STAGE_ENCODING;
    advance(intake);
}

bool intake_lend(struct intake *intake, char **data, size_t *capacity)
{
    struct buffer *inbox = &intake->inbox;
    if (intake->stage == STAGE_RUNNING) {
        intake->lent = feed_take(intake->feed, TAKE_IF_FREE);
        *data = intake->lent == NULL ? NULL : intake->lent->data;
        *capacity = feed_chunk_bytes(intake->feed);
        return intake->lent != NULL;
    }
    RESERVE(inbox->data, inbox->capacity, inbox->length + EARLY_READ_BYTES + 1);
    *data = inbox->data + inbox->length;
    *capacity = EARLY_READ_BYTES;
    return true;
}

static bool transcode(struct intake *intake, struct text bytes)
{
    struct buffer text = {0};
    bool ok = transcoder_convert(intake->transcoder, bytes, &text, &intake->error);
    if (intake->stage == STAGE_RUNNING) {
        push(intake, buffer_text(&text));
    } else {
        buffer_append_text(&intake->inbox, buffer_text(&text));
    }
    buffer_release(&text);
    return ok;
}

void intake_received(struct intake *intake, size_t length)
{
    struct chunk *chunk = intake->lent;
    struct buffer *inbox = &intake->inbox;
    struct text bytes = {chunk != NULL ? chunk->data : inbox->data + inbox->length, length};
    bool ok = true;
    intake->lent = NULL;
    if (length > 0 && intake->transcoder != NULL) {
        ok = transcode(intake, bytes);
    } else if (chunk == NULL) {
        inbox->length += length;
        buffer_append(inbox, "", 0);
    } else if (!keep_if_unfinished(intake, bytes)) {
        chunk->length = length;
        submit(intake, chunk);
        return;
    }
    if (chunk != NULL) {
        feed_give_back(intake->feed, chunk);
    }
    if (!ok) {
        fail(intake);
    } else if (length > 0) {
        advance(intake);
    }
}

void intake_end(struct intake *intake, enum intake_ending ending)
{
    if (intake->stage <= STAGE_RUNNING && (!intake->ended || ending != INTAKE_CLOSED)) {
        intake->ended = true;
        intake->ending = ending;
        advance(intake);
    }
}

static void say_last(struct intake *intake, const struct feed_state *state, struct buffer *replies)
{
    int64_t records = counts_total(&state->position.counts);
    char shown[sizeof intake->error.text];
    if (state->failed) {
        intake->failed = true;
        intake->error = feed_summary(intake->feed)->error;
    }
    if (intake->failed && (intake->error.kind != ERROR_STORE || intake->feed == NULL)) {
        text_show(text_of(intake->error.text), shown, sizeof shown);
        log_gated(pipeline_log_gate(intake->terms->pipeline), LEVEL_WARNING, "%s: %s", intake->name,
                  shown);
        buffer_printf(replies,
                      intake->feed == NULL ? "error %s\n" : "error %s; records=%" PRId64 "\n",
                      shown, records);
    } else if (intake->failed || intake->ending != INTAKE_CLOSED) {
        buffer_printf(replies, "error %s records=%" PRId64 "\n",
                      intake->ending == INTAKE_SUPERSEDED ? "superseded" : "stopping", records);
    } else {
        buffer_printf(replies, "done ");
        counts_format(&state->counts, replies);
        if (intake_stream(intake) != NULL) {
            buffer_printf(replies, " records=%" PRId64 " stream_rejected=%" PRId64, records,
                          state->position.counts.of[VERDICT_REJECTED]);
        }
        buffer_printf(replies, "\n");
    }
}

bool intake_poll(struct intake *intake, bool behind, struct buffer *replies)
{
    if (intake->stage == STAGE_OVER) {
        return true;
    }
    struct feed_state state = {.position = intake->setup.position,
                               .ended = intake->stage == STAGE_SETTLING};
    if (intake->feed != NULL) {
        state = feed_state(intake->feed);
    }
    if (intake->owes_ready) {
        buffer_printf(replies, "ready %" PRId64 " %016" PRIx64 "\n", intake->acknowledged,
                      intake->setup.position.record_hash);
        intake->owes_ready = false;
    }
    int64_t records = counts_total(&state.position.counts);
    if (intake_stream(intake) != NULL && records > intake->acknowledged &&
        (!behind || state.ended)) {
        buffer_printf(replies, "ack %" PRId64 "\n", records);
        intake->acknowledged = records;
    }
    if (state.ended) {
        say_last(intake, &state, replies);
        intake->stage = STAGE_OVER;
    }
    return state.ended;
}
