#include "service/http/write.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/memory.h"

#include "format/read/keyed.h"
#include "format/read/line_joiner.h"
#include "ingest/session.h"
#include "model/fingerprint.h"
#include "service/http/lines.h"

#define INFLUX_PARAMETERS "precision|db|rp|org|orgID|bucket|consistency|u|p"
#define LOOK_NS (100 * MILLISECOND_NS)

static const struct precision {
    const char *names;
    int unit_digits;
    int64_t factor;
} precisions[] = {
    {"n|ns", 0, 1}, {"u|us", 3, 1}, {"ms", 6, 1}, {"s", 9, 1}, {"m", 9, 60}, {"h", 9, 3600},
};

struct write_request {
    struct exchange *exchange;
    struct pipeline *pipeline;
    bool is_influx;
    const struct precision *precision; /* NULL if none is given. */
    struct options options;
    struct layout_request request;
    struct detection detection;
    struct error lack; /* Why no line of line protocol gave a layout. */

    char name[sizeof(struct address_text) + sizeof HTTP_ORIGIN];
    sem_t changed;
    struct stop stop; /* Its client has left. */
};

static bool take_parameters(struct write_request *writing, struct error *err)
{
    const struct exchange *exchange = writing->exchange;
    for (size_t i = 0; i < exchange->parameter_count; i++) {
        struct text name = text_of(exchange->parameters[i].name);
        enum option_id id;
        if (writing->is_influx && text_choice(name, INFLUX_PARAMETERS) >= 0) {
            continue;
        }
        if (!option_find(name, IN_HELLO, &id, err)) {
            return false;
        }
        if (id == OPTION_STREAM || id == OPTION_TOKEN ||
            (id == OPTION_FORMAT && writing->is_influx)) {
            return error_set(err, ERROR_CONFIG, "the option '%s' cannot be given here", name.data);
        }
        if (!options_set(&writing->options, id, text_of(exchange->parameters[i].value), err)) {
            return false;
        }
    }
    return true;
}

static bool find_precision(struct write_request *writing, struct error *err)
{
    struct text name = text_of(exchange_parameter(writing->exchange, "precision"));
    for (size_t i = 0; name.data != NULL && i < COUNT_OF(precisions); i++) {
        writing->precision =
            text_choice(name, precisions[i].names) >= 0 ? &precisions[i] : writing->precision;
    }
    return name.data == NULL || writing->precision != NULL ||
           error_set(err, ERROR_CONFIG, "precision: '%s' is not one of n|ns|u|us|ms|s|m|h",
                     SHOWN(name));
}

/* The daemon's options may describe its sockets' CSV or JSON, which says nothing of line protocol.
 */
static bool apply_options(struct write_request *writing, struct error *err)
{
    const struct source_section *general = writing->exchange->setup->origins;
    int format = general->request.given.format;
    bool applies = !writing->is_influx || format == FORMAT_LINE ||
                   (format == FORMAT_UNKNOWN && general->request.positions == 0);
    struct options defaults = {0};
    options_inherit_some(&defaults, &general->options, IN_HELLO);
    for (enum option_id id = 0; !applies && id < OPTION_COUNT; id++) {
        if (id != OPTION_PREFIX && id != OPTION_DEDUP && id != OPTION_POSITIVE) {
            options_unset(&defaults, id);
        }
    }
    bool ok = (!writing->is_influx ||
               options_set(&writing->options, OPTION_FORMAT, text_of("line"), err)) &&
              session_options(&writing->options, &defaults, &writing->request, err);
    options_release(&defaults);
    return ok;
}

static bool find_lines_layout(struct write_request *writing, struct error *err)
{
    struct body *body = &writing->exchange->body;
    struct layout *layout = &writing->detection.layout;
    const struct precision *precision = writing->precision;
    if (memchr(buffer_string(&body->bytes), '"', body->bytes.length) != NULL) {
        lines_join(FORMAT_LINE, 0, body->bytes.data, body->bytes.length, true);
    }
    if (precision != NULL && precision->factor > 1 &&
        !lines_scale_times(body, precision->factor, err)) {
        return false;
    }
    struct text bytes = buffer_text(&body->bytes);
    text_skip(&bytes, BYTE_ORDER_MARK);
    if (!lines_detect(&writing->request, bytes, &writing->detection, &writing->lack, err)) {
        return false;
    }
    /* A precision is that of the line's own time, and not of a time that stands in a field. */
    if (precision != NULL && strcmp(layout->keys[ROLE_TIME], KEY_TIMESTAMP) == 0) {
        layout->time.unit_digits = precision->unit_digits;
    }
    return true;
}

/* Leaves no records in the outline if the body has none. */
static bool find_layout(struct write_request *writing, struct error *err)
{
    struct exchange *exchange = writing->exchange;
    struct detection *detection = &writing->detection;
    struct transcoder transcoder =
        session_transcoder(&writing->request, options_text(&writing->options, OPTION_ENCODING));
    bool ok = (!exchange->is_gzip || body_gunzip(&exchange->body, err)) &&
              body_transcode(&exchange->body, &transcoder, err);
    transcoder_release(&transcoder);
    if (!ok) {
        return false;
    }
    if (writing->request.given.format == FORMAT_LINE) {
        return find_lines_layout(writing, err);
    }
    struct text bytes = buffer_text(&exchange->body.bytes);
    enum detect_result result = live_sample_detect(&(struct live_sample){0}, &writing->request,
                                                   bytes, true, detection, err);
    if (result != DETECT_DONE) {
        detection->outline.records = (struct text){0};
        return result == DETECT_NO_RECORD;
    }
    detection->outline.records = text_between(detection->outline.records.data, text_end(bytes));
    return session_check_symbol(detection, "add ?symbol=NAME", err);
}

static void on_change(void *writing)
{
    sem_post(&((struct write_request *)writing)->changed);
}

static bool check_store(struct pipeline *pipeline, struct error *err)
{
    struct stats stats = pipeline_stats(pipeline);
    bool works = !stats.failing;
    *err = stats.failure;
    stats_release(&stats);
    return works;
}

static bool has_given_up(const struct write_request *writing, struct error *err)
{
    return stop_is_requested(&writing->stop) &&
           !error_set(err, ERROR_NETWORK, "the client has stopped waiting");
}

/* While the writer retries the commit of a socket's ticks, this feed's turn would never come. */
static struct feed_state await_commit(struct write_request *writing, struct feed *feed)
{
    struct feed_state state;
    while (!(state = feed_state(feed)).ended) {
        struct timespec until = clock_timespec(clock_wall_ns() + LOOK_NS);
        struct error err;
        if (sem_timedwait(&writing->changed, &until) != 0 &&
            (!check_store(writing->pipeline, &err) || has_given_up(writing, &err))) {
            feed_fail(feed, &err);
        }
    }
    return state;
}

static void end_with_counts(struct exchange *exchange, yajl_gen json, const struct counts *counts)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        json_integer(json, verdict_name(verdict), counts->of[verdict]);
    }
    yajl_gen_map_close(json);
    json_end(json, &exchange->reply);
}

/* `first` is NULL if no line was rejected. Clients show only the message, so that says it all. */
static void answer(struct write_request *writing, const struct counts *counts,
                   const struct reject *first)
{
    struct exchange *exchange = writing->exchange;
    bool has_no_tick = writing->lack.kind != 0 && counts->of[VERDICT_ACCEPTED] == 0;
    if (first != NULL || has_no_tick) {
        struct buffer message = {0};
        if (first != NULL) {
            buffer_printf(&message, "partial write: line %" PRId64 ": %s; ", first->line,
                          first->reason);
        } else {
            buffer_printf(&message, "%s; ", writing->lack.text);
        }
        counts_format(counts, &message);
        yajl_gen json = exchange_begin_error(exchange, MHD_HTTP_BAD_REQUEST,
                                             first != NULL ? first->line : 0, message.data);
        json_string(json, "text", first != NULL ? first->text : NULL);
        end_with_counts(exchange, json, counts);
        buffer_release(&message);
    } else if (writing->is_influx) {
        exchange_answer(exchange, MHD_HTTP_NO_CONTENT, NULL);
    } else {
        exchange_answer(exchange, MHD_HTTP_OK, TYPE_JSON);
        yajl_gen json = json_begin(&exchange->reply);
        json_object(json, NULL);
        end_with_counts(exchange, json, counts);
    }
}

static bool commit(struct write_request *writing, struct counts *counts, struct error *err)
{
    const struct outline *outline = &writing->detection.outline;
    if (outline->records.length == 0) {
        answer(writing, &(struct counts){0}, NULL);
        return true;
    }

    struct feed_setup setup = {
        .source = {.kind = SOURCE_CONNECTION,
                   .name = writing->name,
                   .options = "",
                   .layout = "",
                   .rules = &writing->exchange->setup->rules,

                   .dedup = writing->request.dedup,
                   .stop = &writing->stop},
        .position.lines = outline->skipped_lines,

        .origin = HTTP_ORIGIN,
        .text = outline->records,
        .atomic = true,
        .on_change = on_change,
        .context = writing,
    };
    struct session session = {writing->pipeline, setup};
    if (!check_store(writing->pipeline, err) ||
        !session_start(&session, &writing->detection.layout, err)) {
        return false;
    }
    struct feed *feed = session.feed;
    session_push(&session, outline->records, TAKE_BUFFER, ENDING_FILE);
    feed_finish(feed);
    struct feed_state state = await_commit(writing, feed);
    const struct feed_summary *summary = feed_summary(feed);
    if (state.failed) {
        *err = summary->error;
        has_given_up(writing, err);
    } else {
        *counts = state.counts;
        answer(writing, &state.counts, summary->reject_count > 0 ? summary->rejects : NULL);
    }
    session_close(&session);
    return !state.failed;
}

static uint64_t hash_request(const struct exchange *exchange)
{
    struct address_text peer = address_format(&exchange->peer);
    const char *port = strrchr(peer.text, ':');
    struct buffer head = {0};
    buffer_append_text(&head, port == NULL ? text_of(peer.text) : text_between(peer.text, port));
    for (size_t i = 0; i < exchange->parameter_count; i++) {
        buffer_printf(&head, "&%s=%s", exchange->parameters[i].name, exchange->parameters[i].value);
    }
    uint64_t hash =
        fingerprint_hash(buffer_text(&head)) + fingerprint_hash(buffer_text(&exchange->body.bytes));
    buffer_release(&head);
    return hash;
}

static bool commit_once(struct write_request *writing, struct error *err)
{
    struct resends *resends = &writing->exchange->http->resends;
    struct write_attempt attempt = {hash_request(writing->exchange), &writing->stop};
    struct counts counts = {0};
    bool was_stored = resends_begin(resends, &attempt, &counts);
    if (was_stored) {
        answer(writing, &counts, NULL);
    }
    bool ok = was_stored || commit(writing, &counts, err);
    resends_end(resends, &attempt, ok ? &counts : NULL);
    return ok;
}

static void write_body(struct exchange *exchange, bool is_influx)
{
    struct write_request writing = {
        exchange, exchange->http->daemon->pipeline, is_influx,
        .stop = {.has_left = resends_client_has_left, .fd = exchange->fd}};
    struct log_gate *gate = pipeline_log_gate(writing.pipeline);
    struct error err;
    snprintf(writing.name, sizeof writing.name, HTTP_ORIGIN " %s",
             address_format(&exchange->peer).text);
    sem_init(&writing.changed, 0, 0);
    if (!take_parameters(&writing, &err) || !find_precision(&writing, &err) ||
        !apply_options(&writing, &err) || !find_layout(&writing, &err) ||
        !commit_once(&writing, &err)) {
        error_advise(&err, "nothing was stored");
        log_gated(gate, LEVEL_WARNING, "%s: %s", writing.name, err.text);
        exchange_fail(exchange, &err);
    }
    struct text warnings = buffer_text(&writing.detection.warnings);
    for (struct text line; text_line(&warnings, &line);) {
        log_gated(gate, LEVEL_WARNING, "%s: %.*s", writing.name, TEXT_ARGS(line));
    }
    sem_destroy(&writing.changed);

    buffer_release(&writing.detection.warnings);
    options_release(&writing.options);
}

void write_lines(struct exchange *exchange)
{
    write_body(exchange, true);
}

void write_ticks(struct exchange *exchange)
{
    write_body(exchange, false);
}
