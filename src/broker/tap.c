#include "broker/tap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/broker.h"
#include "broker/consumer.h"
#include "broker/packer.h"
#include "core/memory.h"
#include "system/thread.h"

#define IDLE_MS 50
#define GATHER_MS 2 /* How long a message waits for others to share its chunk. */
#define INSPECT_NS SECOND_NS
#define REPEAT_NS (60 * SECOND_NS) /* Between two logs of the same failure. */
#define NARROWING 16

struct tap {
    struct daemon *daemon;
    struct claims *claims;
    char *name;
    pthread_t thread;
    int64_t back_off_ns, logged_ns;
    struct error logged;

    /* The store refuses a commit whole. To find the message at fault, those up to `suspects_end`
     * are read again, and committed `stride` at a time. */
    int64_t suspects_end, stride, culprit;
    struct error refusal;
};

/* One connection's worth of reading. */
struct session {
    struct tap *tap;
    const struct setup *setup;
    struct link link;
    struct consumer consumer;
    struct claim claim;
    struct packer packer;
    struct buffer reading;
    int64_t sequence;      /* All up to here has been given to the packer. */
    int64_t first_skipped; /* Since the stream was last inspected; 0 for none. */
    int64_t inspected_ns, gathering_since_ns;
};

static bool goes_on(const struct tap *tap, const struct setup *setup)
{
    return !stop_is_requested(&tap->daemon->stop) && tap->daemon->setup == setup;
}

static void report_dropped(struct session *session, int64_t first, int64_t last)
{
    char text[sizeof(struct reject){0}.reason];
    snprintf(text, sizeof text,
             "the stream has dropped messages %" PRId64 " to %" PRId64
             ", and any ticks of this subject that were still unread there are missing",
             first, last);
    log_gated(pipeline_log_gate(session->tap->daemon->pipeline), LEVEL_ERROR, "%s: %s",
              session->tap->name, text);
    packer_remark(&session->packer, text);
    packer_skip(&session->packer, session->sequence);
}

/* The broker passes over dropped messages as silently as over those of other subjects. */
static bool inspect(struct session *session, struct error *err)
{
    struct stream_facts facts;
    if (!link_describe_stream(&session->link, &facts, err)) {
        return false;
    }
    if (facts.created_ns != session->packer.setup.source.share.created_ns) {
        return error_set(err, ERROR_NETWORK, "the stream has changed");
    }
    if (session->first_skipped != 0 && facts.first_sequence > session->first_skipped) {
        report_dropped(session, session->first_skipped,
                       MIN(facts.first_sequence - 1, session->sequence));
    }
    session->first_skipped = 0;
    session->inspected_ns = clock_steady_ns();
    return true;
}

static bool check_stream(const struct session *session, const struct stream_facts *facts,
                         struct error *err)
{
    const char *stream = session->link.stream;
    if (!facts->keeps_what_is_read) {
        return error_set(err, ERROR_INPUT,
                         "the stream %s drops a message once it is delivered, which may be before "
                         "it is committed: its retention must be 'limits'",
                         stream);
    }
    return facts->last_sequence >= session->sequence ||
           error_set(err, ERROR_INPUT,
                     "the stream %s ends before message %" PRId64 ", which was read from it: the "
                     "broker has lost data, and new messages up to that number will be passed over",
                     stream, session->sequence);
}

static void announce(struct session *session, const struct stream_facts *facts)
{
    struct tap *tap = session->tap;
    const struct share *share = &session->packer.setup.source.share;
    int64_t unread = session->sequence + 1;
    session->sequence = MAX(session->sequence, facts->first_sequence - 1);
    if (unread > 1 && unread <= session->sequence) {
        report_dropped(session, unread, session->sequence);
    } else if (unread <= session->sequence) {
        log_warning("%s: the stream no longer has its first %" PRId64
                    " messages, so the bars begin after those",
                    tap->name, session->sequence);
    }
    if (unread <= tap->suspects_end && tap->logged.kind == 0) {
        return;
    }
    if (facts->limits_each_subject) {
        log_warning("%s: the stream limits each subject's messages, and what it drops for that "
                    "cannot be noticed",
                    tap->name);
    }
    log_info("%s: reading %s of the stream %s from message %" PRId64, tap->name, share->subject,
             share->stream, session->sequence + 1);
    tap->logged.kind = 0;
}

static bool resume(struct session *session, const struct origin *origin,
                   const struct stream_facts *facts, struct error *err)
{
    struct feed_setup *setup = &session->packer.setup;
    settings_describe_reading(&origin->options, false, &session->reading);
    buffer_printf(&session->reading, "symbol=%s\n", origin->request.given.symbol);
    setup->origin = origin->name;
    setup->source = (struct source){
        SOURCE_JETSTREAM,
        origin->name,
        .options = buffer_string(&session->reading),
        .layout = "",
        .rules = &session->setup->rules,
        .share = {session->link.stream, options_text(&origin->options, OPTION_SUBJECT),
                  facts->created_ns},
    };
    session->claim.source = &setup->source;
    struct bookmark bookmark = {0};
    bool ok =
        claims_add(session->tap->claims, &session->claim, err) &&
        bookmark_find(pipeline_store(session->packer.pipeline), &setup->source, &bookmark, err);
    if (ok) {
        setup->position = bookmark.position;
        session->sequence = bookmark.sequence;
        session->packer.decoder =
            decoder_create(&origin->options, &origin->request, buffer_text(&bookmark.layouts),
                           text_is(buffer_text(&bookmark.options), setup->source.options));
    }
    bookmark_release(&bookmark);
    return ok;
}

static bool begin(struct session *session, const struct origin *origin, struct error *err)
{
    struct stream_facts facts;
    if (!link_open(&session->link, &origin->options, err) ||
        !link_describe_stream(&session->link, &facts, err) ||
        !resume(session, origin, &facts, err) || !check_stream(session, &facts, err) ||
        !consumer_open(&session->consumer, &session->link,
                       session->packer.setup.source.share.subject, session->sequence + 1, err) ||
        !inspect(session, err)) {
        return false;
    }
    announce(session, &facts);
    return true;
}

static void take_message(struct session *session, const struct consumed *message)
{
    const struct tap *tap = session->tap;
    struct packer *packer = &session->packer;
    if (decoder_is_full(packer->decoder)) {
        packer_settle(packer);
        decoder_forget(packer->decoder);
    }
    struct parcel parcel;
    struct error err;
    bool readable = decoder_open(packer->decoder, message->data, &parcel, &err);
    if (!readable || message->sequence == tap->culprit) {
        packer_reject(packer, message->sequence, parcel.records,
                      readable ? tap->refusal.text : err.text);
        return;
    }
    packer_add(packer, message->sequence, &parcel);
    if (message->sequence <= tap->suspects_end && packer->messages >= tap->stride) {
        packer_settle(packer);
    }
}

static void take(struct session *session, const struct consumed *consumed)
{
    /* A replica that lags may begin before the message that was asked for. */
    if (consumed->sequence <= session->sequence) {
        return;
    }
    bool is_message = consumed->kind == CONSUMED_MESSAGE;
    if (session->first_skipped == 0 && consumed->sequence > session->sequence + is_message) {
        session->first_skipped = session->sequence + 1;
    }
    session->sequence = consumed->sequence;
    if (is_message) {
        take_message(session, consumed);
    } else {
        packer_skip(&session->packer, consumed->sequence);
    }
}

static bool step(struct session *session, struct error *err)
{
    struct consumed consumed;
    bool gathering = session->gathering_since_ns != 0;
    if (!consumer_next(&session->consumer, gathering ? 1 : IDLE_MS, &consumed, err)) {
        return false;
    }
    if (consumed.kind != CONSUMED_NOTHING) {
        session->tap->back_off_ns = 0;
        take(session, &consumed);
    }
    int64_t now_ns = clock_steady_ns();
    session->gathering_since_ns = gathering ? session->gathering_since_ns : now_ns;
    if (consumed.kind != CONSUMED_MESSAGE ||
        now_ns - session->gathering_since_ns >= GATHER_MS * MILLISECOND_NS) {
        packer_flush(&session->packer);
        session->gathering_since_ns = 0;
    }
    return session->first_skipped == 0 || now_ns - session->inspected_ns < INSPECT_NS ||
           inspect(session, err);
}

static void narrow_down(struct tap *tap, const struct packer *packer)
{
    if (packer->messages == 1) {
        tap->culprit = packer->last_packed;
        tap->refusal = packer->error;
    }
    tap->suspects_end = MAX(tap->suspects_end, packer->last_packed);
    tap->stride = MIN(packer->messages, NARROWING * NARROWING * NARROWING) / NARROWING;
}

/* True if the next session may begin at once. */
static bool run_session(struct tap *tap, const struct setup *setup, const struct origin *origin,
                        struct error *err)
{
    struct session session = {tap, setup, .packer = {tap->daemon->pipeline}};
    struct packer *packer = &session.packer;
    bool ok = begin(&session, origin, err);
    while (ok && !packer->failed && goes_on(tap, setup)) {
        ok = step(&session, err);
    }
    ok = ok && (session.first_skipped == 0 || packer->failed || inspect(&session, err));
    consumer_close(&session.consumer);
    link_close(&session.link);
    packer_settle(packer);
    claims_remove(tap->claims, &session.claim);
    if (packer->failed && packer->error.kind == ERROR_INPUT && packer->messages > 0) {
        narrow_down(tap, packer);
    } else if (packer->failed) {
        *err = packer->error;
        ok = false;
    }
    if (packer->decoder != NULL) {
        decoder_destroy(packer->decoder);
    }
    buffer_release(&session.reading);
    return ok;
}

static void complain(struct tap *tap, const struct error *err)
{
    int64_t now_ns = clock_steady_ns();
    if (tap->logged.kind == 0 || strcmp(tap->logged.text, err->text) != 0 ||
        now_ns - tap->logged_ns >= REPEAT_NS) {
        bool passes = err->kind == ERROR_NETWORK;
        log_write(passes ? LEVEL_WARNING : LEVEL_ERROR, "%s: %s%s", tap->name, err->text,
                  passes ? "; retrying" : "");
        tap->logged = *err;
        tap->logged_ns = now_ns;
    }
}

static void rest(const struct tap *tap, const struct setup *setup, int64_t until_ns)
{
    while (clock_steady_ns() < until_ns && goes_on(tap, setup)) {
        clock_sleep(IDLE_MS * MILLISECOND_NS);
    }
}

static void *run(void *context)
{
    struct tap *tap = context;
    while (!stop_is_requested(&tap->daemon->stop)) {
        const struct setup *setup = tap->daemon->setup;
        const struct origin *origin = setup_find_origin(setup, tap->name);
        struct error err;
        if (origin == NULL || !broker_is_named(&origin->options)) {
            rest(tap, setup, INT64_MAX);
        } else if (!run_session(tap, setup, origin, &err)) {
            complain(tap, &err);
            tap->back_off_ns = link_back_off_ns(tap->back_off_ns);
            rest(tap, setup, clock_steady_ns() + tap->back_off_ns);
        }
        if (tap->daemon->setup != setup) { /* The sequences may now be another stream's. */
            tap->suspects_end = tap->culprit = 0;
        }
    }
    return NULL;
}

struct tap *tap_create(struct daemon *daemon, struct claims *claims, const char *name)
{
    struct tap *tap = memory_new(1, sizeof *tap);
    tap->daemon = daemon;
    tap->claims = claims;
    tap->name = memory_string(name, strlen(name));
    pipeline_expect_origin(daemon->pipeline, name);
    tap->thread = thread_start("candled-broker", run, tap);
    return tap;
}

const char *tap_name(const struct tap *tap)
{
    return tap->name;
}

void tap_destroy(struct tap *tap)
{
    pthread_join(tap->thread, NULL);
    free(tap->name);
    free(tap);
}
