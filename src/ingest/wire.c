#include "ingest/wire.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

#include "config/hello.h"
#include "config/preset.h"
#include "config/settings.h"

#include "ingest/live_sample.h"
#include "ingest/session.h"
#include "store/known.h"

#define EARLY_READ_BYTES 16384

enum stage {
    STAGE_HELLO,
    STAGE_QUEUED,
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
    struct transcoder transcoder;
    struct buffer inbox; /* All bytes before STAGE_RUNNING; from STAGE_LAYOUT on, as UTF-8. */
    struct greeting greeting;
    struct known_sources known; /* The stream, if it has been seen before. */
    bool is_looked_up;
    struct error lookup_error;
    struct buffer reading;

    struct session session;
    struct chunk *lent;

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
    intake->session.pipeline = terms->pipeline;
    intake->session.setup =
        (struct feed_setup){.origin = terms->origin, .on_change = on_change, .context = context};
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
    session_close(&intake->session);
    transcoder_release(&intake->transcoder);
    known_sources_release(&intake->known);
    options_release(&intake->options);
    buffer_release(&intake->inbox);
    buffer_release(&intake->reading);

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

/* What has been read is still committed. */
static void finish(struct intake *intake)
{
    struct session *session = &intake->session;
    if (session->unfinished.length > 0 && intake->ended && intake->ending == INTAKE_CLOSED) {
        session_push(session, text_of(""), TAKE_ANYWAY, ENDING_CUT);
    }
    if (intake->stage == STAGE_RUNNING) {
        feed_finish(session->feed);
    }
    buffer_release(&intake->inbox);
    buffer_release(&session->unfinished);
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
    return intake->inbox.length + intake->session.unfinished.length;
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

/* Passes bytes from the client on, as UTF-8. */
static bool decode(struct intake *intake, struct text bytes, struct error *err)
{
    bool ok = transcoder_push(&intake->transcoder, &bytes, false, err);
    if (intake->stage == STAGE_RUNNING) {
        session_push(&intake->session, bytes, TAKE_ANYWAY, ENDING_NONE);
    } else {
        buffer_append_text(&intake->inbox, bytes);
    }
    return ok;
}

static bool begin_records(struct intake *intake, struct error *err)
{
    struct buffer raw = intake->inbox;
    intake->inbox = (struct buffer){0};
    intake->stage = STAGE_LAYOUT;
    intake->transcoder =
        session_transcoder(&intake->request, options_text(&intake->options, OPTION_ENCODING));
    bool ok = decode(intake, buffer_text(&raw), err);
    buffer_release(&raw);
    return ok;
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
    intake->stage = STAGE_QUEUED;
    if (!session_options(&intake->options, intake->terms->options, &intake->request, err)) {
        return false;
    }
    settings_describe_reading(&intake->options, true, &intake->reading);
    return intake_stream(intake) != NULL || begin_records(intake, err);
}

/* `records` lies in the inbox. */
static bool start_session(struct intake *intake, const struct layout *layout, struct text records,
                          enum source_kind kind, struct error *err)
{
    intake->session.setup.source = (struct source){.kind = kind,
                                                   .name = intake->name,
                                                   .key = fingerprint_hash(text_of(intake->name)),
                                                   .options = buffer_string(&intake->reading),
                                                   .rules = intake->terms->rules,
                                                   .dedup = intake->request.dedup};
    if (!session_start(&intake->session, layout, err)) {
        return false;
    }
    intake->stage = STAGE_RUNNING;
    session_push(&intake->session, records, TAKE_ANYWAY, ENDING_NONE);
    buffer_release(&intake->inbox);
    return true;
}

static bool find_layout(struct intake *intake, bool ended, struct error *err)
{
    struct text bytes = buffer_text(&intake->inbox);
    if (intake->known.count > 0) {
        if (bytes.length < MARK_BYTES && !ended) {
            return true;
        }
        struct layout layout;
        layout_load(text_of(intake->known.items->layout), &layout);
        layout_update_identity(&layout, &intake->request.given);
        if (format_is_text(layout.format)) {
            text_skip(&bytes, BYTE_ORDER_MARK);
        }
        return start_session(intake, &layout, bytes, SOURCE_STREAM, err);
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

    intake->session.setup.position.lines = detection.outline.skipped_lines;
    struct text records = text_between(detection.outline.records.data, text_end(bytes));
    /* A stream must not keep a layout that was taken from a cut line. */
    bool is_whole = format_whole_bytes(detection.layout.format, 0, records) > 0;
    return session_check_symbol(&detection,
                                "give --symbol, or begin with '" HELLO_WORD " symbol=NAME'", err) &&
           start_session(
               intake, &detection.layout, records,
               intake_stream(intake) != NULL && is_whole ? SOURCE_STREAM : SOURCE_CONNECTION, err);
}

static void advance(struct intake *intake)
{
    struct error *err = &intake->error;
    bool ended = intake->ended && intake->ending == INTAKE_CLOSED;
    bool ok = (intake->stage != STAGE_HELLO || read_hello(intake, ended, err)) &&

              (intake->stage != STAGE_LAYOUT || find_layout(intake, ended, err));
    if (!ok) {
        fail(intake);
    } else if (intake->ended && (intake->stage != STAGE_QUEUED || !ended)) {
        finish(intake);
    }
}

void intake_look_up(struct intake *intake)
{
    struct store *store = pipeline_store(intake->terms->pipeline);
    intake->is_looked_up =
        store_find_sources(store, SOURCE_STREAM, fingerprint_hash(text_of(intake->name)),
                           &intake->known, &intake->lookup_error);
}

void intake_admit(struct intake *intake)
{
    if (!intake->is_looked_up) {
        intake_refuse(intake, &intake->lookup_error);
        return;
    }
    const struct known_source *known = intake->known.items;
    if (known != NULL) {
        intake->session.setup.position = known->position;
        intake->session.setup.position.bytes = 0;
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
    if (begin_records(intake, &intake->error)) {
        advance(intake);
    } else {
        fail(intake);
    }
}

bool intake_lend(struct intake *intake, char **data, size_t *capacity)
{
    struct buffer *inbox = &intake->inbox;
    if (intake->stage == STAGE_RUNNING) {
        intake->lent = session_take(&intake->session, TAKE_IF_FREE);
        *data = intake->lent == NULL ? NULL : intake->lent->data;
        *capacity = feed_chunk_bytes(intake->session.feed);
        return intake->lent != NULL;
    }
    RESERVE(inbox->data, inbox->capacity, inbox->length + EARLY_READ_BYTES + 1);
    *data = inbox->data + inbox->length;
    *capacity = EARLY_READ_BYTES;
    return true;
}

void intake_received(struct intake *intake, size_t length)
{
    struct chunk *chunk = intake->lent;
    struct buffer *inbox = &intake->inbox;
    struct text bytes = {chunk != NULL ? chunk->data : inbox->data + inbox->length, length};
    bool ok = true;
    intake->lent = NULL;
    if (intake->stage != STAGE_HELLO && intake->transcoder.state != TRANSCODER_VERBATIM) {
        ok = decode(intake, bytes, &intake->error);
    } else if (chunk == NULL) {
        inbox->length += length;
        buffer_append(inbox, "", 0);
    } else if (!session_keep_if_unfinished(&intake->session, bytes)) {
        chunk->length = length;
        session_submit(&intake->session, chunk);
        return;
    }
    if (chunk != NULL) {
        feed_give_back(intake->session.feed, chunk);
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
        intake->error = feed_summary(intake->session.feed)->error;
    }
    if (intake->failed && (intake->error.kind != ERROR_STORE || intake->session.feed == NULL)) {
        text_show(text_of(intake->error.text), shown, sizeof shown);
        log_gated(pipeline_log_gate(intake->terms->pipeline), LEVEL_WARNING, "%s: %s", intake->name,
                  shown);
        buffer_printf(replies,
                      intake->session.feed == NULL ? "error %s\n"
                                                   : "error %s; records=%" PRId64 "\n",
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
    struct feed_state state = {.position = intake->session.setup.position,
                               .ended = intake->stage == STAGE_SETTLING};
    if (intake->session.feed != NULL) {
        state = feed_state(intake->session.feed);
    }
    if (intake->owes_ready) {
        buffer_printf(replies, "ready %" PRId64 " %016" PRIx64 "\n", intake->acknowledged,
                      intake->session.setup.position.record_hash);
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
