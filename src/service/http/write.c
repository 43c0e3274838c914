/* Requests that bring ticks. Each is stored in one transaction, and answered after its commit. */
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/detect/detect.h"
#include "format/read/keyed.h"
#include "format/read/line_joiner.h"
#include "ingest/session.h"
#include "model/fingerprint.h"
#include "service/http/routes.h"

#define INFLUX_PARAMETERS "precision|db|rp|org|orgID|bucket|consistency|u|p"
#define POLL_NS (100 * MILLISECOND_NS)
#define SAMPLES_MAX 1000
#define FALLBACK_LINE "trades price=1,id=1\n"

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
    struct layout_request layout_request;
    struct detection detection;
    char preset[PRESET_NAME_BYTES]; /* That applied by itself. */
    struct error why_no_layout;     /* Set if no line of line protocol gave a layout. */

    char name[sizeof(struct address_text) + sizeof HTTP_ORIGIN];
    sem_t changed;
    struct stop stop; /* Requested once the client has left. */
};

static bool take_parameters(struct write_request *request, struct error *err)
{
    const struct exchange *exchange = request->exchange;
    for (size_t i = 0; i < exchange->parameter_count; i++) {
        struct text name = text_of(exchange->parameters[i].name);
        enum option_id id;
        if (request->is_influx && text_choice(name, INFLUX_PARAMETERS) >= 0) {
            continue;
        }
        if (!option_find(name, IN_HELLO, &id, err)) {
            return false;
        }
        if (id == OPTION_STREAM || id == OPTION_TOKEN ||
            (id == OPTION_FORMAT && request->is_influx)) {
            return error_set(err, ERROR_CONFIG, "the option '%s' cannot be given here", name.data);
        }
        if (!options_set(&request->options, id, text_of(exchange->parameters[i].value), err)) {
            return false;
        }
    }
    return true;
}

static bool find_precision(struct write_request *request, struct error *err)
{
    struct text name = text_of(exchange_parameter(request->exchange, "precision"));
    for (size_t i = 0; name.data != NULL && i < COUNT_OF(precisions); i++) {
        request->precision =
            text_choice(name, precisions[i].names) >= 0 ? &precisions[i] : request->precision;
    }
    return name.data == NULL || request->precision != NULL ||
           error_set(err, ERROR_CONFIG, "precision: '%s' is not one of n|ns|u|us|ms|s|m|h",
                     SHOWN(name));
}

/* A request inherits the daemon's options. If those describe CSV or JSON, a request of line
 * protocol inherits only the ones that do not depend on the format. */
static bool apply_options(struct write_request *request, struct error *err)
{
    const struct source_section *general = request->exchange->setup->sections;
    int format = general->request.given.format;
    bool inherits_all = !request->is_influx || format == FORMAT_LINE ||
                        (format == FORMAT_UNKNOWN && general->request.positions == 0);
    struct options defaults = {0};
    options_inherit_some(&defaults, &general->options, IN_HELLO);
    for (enum option_id id = 0; !inherits_all && id < OPTION_COUNT; id++) {
        if (id != OPTION_PREFIX && id != OPTION_DEDUP && id != OPTION_POSITIVE) {
            options_unset(&defaults, id);
        }
    }
    bool ok = (!request->is_influx ||
               options_set(&request->options, OPTION_FORMAT, text_of("line"), err)) &&
              session_options(&request->options, &defaults, &request->layout_request, err);
    options_release(&defaults);
    if (request->is_influx) { /* The route's format does not keep a preset from applying. */
        options_unset(&request->options, OPTION_FORMAT);
    }
    return ok;
}

static void ignore_value(void *context, struct text key, struct text value)
{
    (void)context, (void)key, (void)value;
}

static bool is_well_formed(struct text line, char *scratch)
{
    return line.length > 0 && line.length <= LINE_MAX_BYTES && line.data[0] != '#' &&
           line_protocol_parse(line, scratch, (struct keyed_sink){ignore_value}) == NULL;
}

/* Multiplies the timestamp at the end of each line, to turn minutes or hours into seconds. */
static bool scale_times(struct body *body, int64_t factor, struct error *err)
{
    struct body old = body_take(body);
    struct text in = buffer_text(&old.bytes);
    bool ok = true;
    for (struct text line; ok && text_line(&in, &line);) {
        line = text_trim(line);
        const char *space = memrchr(line.data, ' ', line.length);
        char ending[32] = "\n";
        int64_t time;
        if (space != NULL && text_to_integer(text_between(space + 1, text_end(line)), &time)) {
            bool overflows = __builtin_mul_overflow(time, factor, &time);
            snprintf(ending, sizeof ending, " %" PRId64 "\n", overflows ? INT64_MAX : time);
            line = text_between(line.data, space);
        }
        ok = body_append(body, line, err) && body_append(body, text_of(ending), err);
    }
    body_release(&old);
    return ok;
}

/* Takes the next few well-formed lines from `rest`, and skips the others. */
static void take_sample(struct text *rest, char *scratch, struct buffer *sample)
{
    struct text line;
    buffer_clear(sample);
    for (int lines = 0; lines < GREETING_LINES_MAX && text_line(rest, &line);) {
        if (is_well_formed(line, scratch) && memchr(line.data, '\0', line.length) == NULL) {
            buffer_append_text(sample, line);
            buffer_append(sample, "\n", 1);
            lines++;
        }
    }
}

/* A client cuts its batches anywhere, so the first line may be malformed or hold no price. This
 * detects the layout from the first well-formed lines that hold one. If there are none, it uses the
 * layout of a simple trade, so that each line still gets a verdict. */
static bool detect_lines(struct write_request *request, struct text bytes, struct error *err)
{
    const struct layout_request *wanted = &request->layout_request;
    struct detection *out = &request->detection;
    char *scratch = memory_new_aligned(sizeof(void *), LINE_MAX_BYTES);
    struct buffer sample = {0};
    bool found = false;
    struct text rest = bytes;
    for (int i = 0; !found && i < SAMPLES_MAX && rest.length > 0; i++) {
        take_sample(&rest, scratch, &sample);
        buffer_release(&out->warnings);
        found = sample.length > 0 &&
                session_detect(&request->options, wanted, buffer_text(&sample), request->preset,
                               out, &request->why_no_layout) == DETECT_DONE;
    }
    if (found) {
        request->why_no_layout = (struct error){0};
    } else {
        buffer_release(&out->warnings);
        found = session_detect(&request->options, wanted, text_of(FALLBACK_LINE), request->preset,
                               out, err) == DETECT_DONE;
    }
    out->outline = (struct outline){.records = bytes};
    buffer_release(&sample);
    free(scratch);
    return found;
}

static bool find_lines_layout(struct write_request *request, struct error *err)
{
    struct body *body = &request->exchange->body;
    struct layout *layout = &request->detection.layout;
    const struct precision *precision = request->precision;
    if (memchr(buffer_string(&body->bytes), '"', body->bytes.length) != NULL) {
        lines_join(FORMAT_LINE, 0, body->bytes.data, body->bytes.length, true);
    }
    if (precision != NULL && precision->factor > 1 && !scale_times(body, precision->factor, err)) {
        return false;
    }
    struct text bytes = buffer_text(&body->bytes);
    text_skip(&bytes, BYTE_ORDER_MARK);
    if (!detect_lines(request, bytes, err)) {
        return false;
    }
    /* `precision` inherits_all to the timestamp at the end of a line, not to a time in a field. */
    if (precision != NULL && strcmp(layout->keys[ROLE_TIME], KEY_TIMESTAMP) == 0) {
        layout->time.unit_digits = precision->unit_digits;
    }
    return true;
}

/* Leaves no records in the outline if the body has none. */
static bool find_layout(struct write_request *request, struct error *err)
{
    struct exchange *exchange = request->exchange;
    struct detection *detection = &request->detection;
    struct transcoder transcoder = session_transcoder(
        &request->layout_request, options_text(&request->options, OPTION_ENCODING));
    bool ok = (!exchange->is_gzip || body_gunzip(&exchange->body, err)) &&
              body_transcode(&exchange->body, &transcoder, err);
    transcoder_release(&transcoder);
    if (!ok || (session_is_document(&request->layout_request, buffer_text(&exchange->body.bytes)) &&
                !body_rewrite_document(&exchange->body, err))) {
        return false;
    }
    if (request->layout_request.given.format == FORMAT_LINE) {
        return find_lines_layout(request, err);
    }
    struct text bytes = buffer_text(&exchange->body.bytes);
    struct live_sample sample = {0};
    enum detect_result result = live_sample_detect(
        &sample, &request->options, &request->layout_request, bytes, true, detection, err);
    memcpy(request->preset, sample.preset, sizeof request->preset);
    if (result != DETECT_DONE) {
        detection->outline.records = (struct text){0};
        return result == DETECT_NO_RECORD;
    }
    detection->outline.records = text_between(detection->outline.records.data, text_end(bytes));
    return session_check_symbol(detection, "add ?symbol=NAME", err);
}

static void on_change(void *request)
{
    sem_post(&((struct write_request *)request)->changed);
}

static bool check_store(struct pipeline *pipeline, struct error *err)
{
    struct stats stats = pipeline_stats(pipeline);
    bool ok = !stats.failing;
    *err = stats.failure;
    stats_release(&stats);
    return ok;
}

static bool client_has_left(const struct write_request *request, struct error *err)
{
    return stop_is_requested(&request->stop) &&
           !error_set(err, ERROR_NETWORK, "the client has stopped waiting");
}

/* Fails the feed if the client leaves or the store is failing. The writer may be retrying another
 * source's commit without end, and this feed would wait behind it. */
static struct feed_state await_commit(struct write_request *request, struct feed *feed)
{
    struct feed_state state;
    while (!(state = feed_state(feed)).ended) {
        struct timespec until = clock_timespec(clock_wall_ns() + POLL_NS);
        struct error err;
        if (sem_timedwait(&request->changed, &until) != 0 &&
            (!check_store(request->pipeline, &err) || client_has_left(request, &err))) {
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

/* `first` is NULL if no line was rejected. Clients display only the error's message, so it includes
 * the counts. */
static void answer(struct write_request *request, const struct counts *counts,
                   const struct reject *first)
{
    struct exchange *exchange = request->exchange;
    bool has_no_tick = request->why_no_layout.kind != 0 && counts->of[VERDICT_ACCEPTED] == 0;
    if (first != NULL || has_no_tick) {
        struct buffer message = {0};
        if (first != NULL) {
            buffer_printf(&message, "partial write: line %" PRId64 ": %s; ", first->line,
                          first->reason);
        } else {
            buffer_printf(&message, "%s; ", request->why_no_layout.text);
        }
        counts_format(counts, &message);
        yajl_gen json = exchange_begin_error(exchange, MHD_HTTP_BAD_REQUEST,
                                             first != NULL ? first->line : 0, message.data);
        json_string(json, "text", first != NULL ? first->text : NULL);
        end_with_counts(exchange, json, counts);
        buffer_release(&message);
    } else if (request->is_influx) {
        exchange_answer(exchange, MHD_HTTP_NO_CONTENT, NULL);
    } else {
        exchange_answer(exchange, MHD_HTTP_OK, TYPE_JSON);
        yajl_gen json = json_begin(&exchange->reply);
        json_object(json, NULL);
        end_with_counts(exchange, json, counts);
    }
}

static bool commit(struct write_request *request, struct counts *counts, struct error *err)
{
    const struct outline *outline = &request->detection.outline;
    if (outline->records.length == 0) {
        answer(request, &(struct counts){0}, NULL);
        return true;
    }
    struct feed_setup setup = {
        .source = {.kind = SOURCE_CONNECTION,
                   .name = request->name,
                   .options = "",
                   .layout = "",
                   .rules = &request->exchange->setup->rules,
                   .dedup = request->layout_request.dedup,
                   .stop = &request->stop},
        .position.lines = outline->skipped_lines,
        .origin = HTTP_ORIGIN,
        .text = outline->records,
        .atomic = true,
        .on_change = on_change,
        .context = request,
    };
    struct session session = {request->pipeline, setup};
    if (!check_store(request->pipeline, err) ||
        !session_start(&session, &request->detection.layout, err)) {
        return false;
    }
    struct feed *feed = session.feed;
    session_push(&session, outline->records, TAKE_BUFFER, ENDING_FILE);
    feed_finish(feed);
    struct feed_state state = await_commit(request, feed);
    const struct feed_summary *summary = feed_summary(feed);
    if (state.failed) {
        *err = summary->error;
        client_has_left(request, err);
    } else {
        *counts = state.counts;
        answer(request, &state.counts, summary->reject_count > 0 ? summary->rejects : NULL);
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

/* A resend of a request that was already stored is only answered; see resends.h. */
static bool commit_once(struct write_request *request, struct error *err)
{
    struct resends *resends = &request->exchange->http->resends;
    struct write_attempt attempt = {hash_request(request->exchange), &request->stop};
    struct counts counts = {0};
    bool was_stored = resends_begin(resends, &attempt, &counts);
    if (was_stored) {
        answer(request, &counts, NULL);
    }
    bool ok = was_stored || commit(request, &counts, err);
    resends_end(resends, &attempt, ok ? &counts : NULL);
    return ok;
}

/* A client repeats its requests, so only a change is logged. */
static void log_preset(const struct write_request *request, struct log_gate *gate)
{
    uint64_t hash = fingerprint_hash(text_of(request->preset));
    if (request->preset[0] != '\0' &&
        atomic_exchange(&request->exchange->http->logged_preset_hash, hash) != hash) {
        log_gated(gate, LEVEL_INFO, "%s: " PRESET_NOTICE, request->name, request->preset);
    }
}

/* Takes line protocol on the routes of InfluxDB, and otherwise any format of a connection. */
void write_ticks(struct exchange *exchange)
{
    struct write_request request = {
        exchange, exchange->http->daemon->pipeline, exchange->route->is_influx,
        .stop = {.has_left = resends_client_has_left, .fd = exchange->fd}};
    struct log_gate *gate = pipeline_log_gate(request.pipeline);
    struct error err;
    snprintf(request.name, sizeof request.name, HTTP_ORIGIN " %s",
             address_format(&exchange->peer).text);
    sem_init(&request.changed, 0, 0);
    if (!take_parameters(&request, &err) || !find_precision(&request, &err) ||
        !apply_options(&request, &err) || !find_layout(&request, &err) ||
        !commit_once(&request, &err)) {
        error_advise(&err, "nothing was stored");
        log_gated(gate, LEVEL_WARNING, "%s: %s", request.name, err.text);
        exchange_fail(exchange, &err);
    }
    log_preset(&request, gate);
    struct text warnings = buffer_text(&request.detection.warnings);
    for (struct text line; text_line(&warnings, &line);) {
        log_gated(gate, LEVEL_WARNING, "%s: %.*s", request.name, TEXT_ARGS(line));
    }
    sem_destroy(&request.changed);
    buffer_release(&request.detection.warnings);
    options_release(&request.options);
}
