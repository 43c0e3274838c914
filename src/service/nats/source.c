#include "service/nats/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"
#include "ingest/message_feed.h"
#include "service/nats/broker.h"
#include "service/nats/consumer.h"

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

    /* The store refuses a commit whole. So that all before the message at fault is stored, those up
     * to `suspects_end` are read again, and committed `stride` at a time. */
    int64_t suspects_end, stride;
    int64_t refused; /* The message that it waits at; 0 for none. */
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
    struct message_range committed; /* When the session began. */
    int64_t sequence;               /* All up to here has been given to the packer. */
    int64_t first_skipped;          /* Since the stream was last inspected; 0 for none. */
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

/* A new session will say what is wrong with another stream. */
static bool confirm_stream(struct session *session, const struct stream_facts *facts,
                           struct error *err)
{
    struct stream_mark *mark = &session->packer.mark;
    enum identity identity;
    if (!identity_judge(&session->link, facts, mark, session->sequence, &identity, err)) {
        return false;
    }
    if (identity > IDENTITY_LIKELY) {
        return error_set(err, ERROR_NETWORK, "the stream has changed");
    }
    mark->created_ns = facts->created_ns;
    mark->seen_ns = MAX(mark->seen_ns, MAX(facts->last_ns, session->consumer.opened_ns));
    return true;
}

/* The broker passes over dropped messages as silently as over those of other subjects. */
static bool inspect(struct session *session, struct error *err)
{
    struct stream_facts facts;
    if (!link_describe_stream(&session->link, &facts, err) ||
        !confirm_stream(session, &facts, err)) {
        return false;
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

/* A row from format 1 has no message times. It works without them, so a failure is no matter. */
static void learn_times(struct session *session, const struct stream_facts *facts)
{
    struct message_range *read = &session->committed;
    struct stream_mark *mark = &session->packer.mark;
    struct error ignored;
    if (read->first_ns == 0 &&
        link_find_time(&session->link, facts, read->first_sequence, &read->first_ns, &ignored)) {
        session->packer.notes.messages.first_sequence = read->first_sequence;
        session->packer.notes.messages.first_ns = read->first_ns;
    }
    if (read->first_sequence != 0 && mark->sequence == 0 &&
        link_find_time(&session->link, facts, read->last_sequence, &mark->time_ns, &ignored)) {
        mark->sequence = mark->time_ns == 0 ? 0 : read->last_sequence;
    }
}

static void pass_dropped(struct session *session, const struct stream_facts *facts)
{
    int64_t unread = session->sequence + 1;
    session->sequence = MAX(session->sequence, facts->first_sequence - 1);
    if (unread > 1 && unread <= session->sequence) {
        report_dropped(session, unread, session->sequence);
    } else if (unread <= session->sequence) {
        log_warning("%s: the stream no longer has its first %" PRId64
                    " messages, so the bars begin after those",
                    session->tap->name, session->sequence);
    }
}

static void announce(struct session *session, const struct stream_facts *facts)
{
    struct tap *tap = session->tap;
    const struct share *share = &session->packer.setup.source.share;
    if (tap->refused != 0 || (session->sequence < tap->suspects_end && tap->logged.kind == 0)) {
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
        .share = {session->link.stream, options_text(&origin->options, OPTION_SUBJECT)},
    };
    struct known_sources all = {0};
    const struct known_source *own = NULL;
    bool ok = claims_add(session->tap->claims, &session->claim, &session->link, facts, err) &&
              bookmark_find(pipeline_store(session->packer.pipeline), &setup->source,
                            &session->link, facts, &all, &own, err);
    if (ok) {
        const struct known_source *known = own != NULL ? own : &(struct known_source){0};
        setup->position = known->position;
        session->committed = known->messages;
        session->sequence = known->messages.last_sequence;
        session->packer.mark = known->messages.mark;
        session->packer.mark.created_ns = facts->created_ns;
        session->packer.decoder =
            decoder_create(&origin->options, &origin->request, text_of(known->layout),
                           text_is(text_of(known->options), setup->source.options));
    }
    known_sources_release(&all);
    return ok;
}

static bool begin(struct session *session, const struct origin *origin, struct error *err)
{
    struct stream_facts facts;
    if (!link_open(&session->link, &origin->options, err) ||
        !link_describe_stream(&session->link, &facts, err) ||
        !resume(session, origin, &facts, err) || !check_stream(session, &facts, err) ||
        !consumer_open(&session->consumer, &session->link,
                       session->packer.setup.source.share.subject, session->sequence + 1, err)) {
        return false;
    }
    learn_times(session, &facts);
    if (!inspect(session, err)) {
        return false;
    }
    pass_dropped(session, &facts);
    /* The mark is committed now, since no message may come before the creation time next moves. */
    packer_skip(&session->packer, session->sequence);
    packer_settle(&session->packer);
    if (!session->packer.failed) {
        announce(session, &facts);
    }
    return true;
}

static void mark_message(struct session *session, const struct consumed *message)
{
    struct stream_mark *mark = &session->packer.mark;
    mark->sequence = message->sequence;
    mark->time_ns = message->time_ns;
    mark->seen_ns = MAX(mark->seen_ns, message->time_ns);
    claim_set_mark(&session->claim, *mark);
}

static void take_message(struct session *session, const struct consumed *message)
{
    const struct tap *tap = session->tap;
    struct packer *packer = &session->packer;
    bool is_suspect = message->sequence <= tap->suspects_end;
    if (decoder_is_full(packer->decoder)) {
        packer_settle(packer);
        decoder_forget(packer->decoder);
    }
    mark_message(session, message);
    struct parcel parcel;
    struct error err;
    if (decoder_open(packer->decoder, message->data, &parcel, &err) &&
        (!is_suspect || decoder_check(&parcel, &err))) {
        packer_add(packer, message->sequence, &parcel);
    } else {
        packer_reject(packer, message->sequence, parcel.records, err.text);
    }
    if (is_suspect && packer->messages >= tap->stride) {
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

/* The refused message has been stored, or is no longer in the stream. */
static void end_wait(struct tap *tap)
{
    log_info("%s: going on after message %" PRId64, tap->name, tap->refused);
    tap->refused = 0;
    tap->logged.kind = 0;
}

static bool step(struct session *session, struct error *err)
{
    struct tap *tap = session->tap;
    struct consumed consumed;
    bool gathering = session->gathering_since_ns != 0;
    if (!consumer_next(&session->consumer, gathering ? 1 : IDLE_MS, &consumed, err)) {
        return false;
    }
    if (consumed.kind != CONSUMED_NOTHING) {
        take(session, &consumed);
        if (tap->refused != 0 && session->sequence >= tap->refused && !session->packer.failed) {
            end_wait(tap);
        }
        tap->back_off_ns = tap->refused != 0 ? tap->back_off_ns : 0;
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

static bool wait_at_refused(struct tap *tap, const struct packer *packer, struct error *err)
{
    tap->refused = tap->suspects_end = packer->last_packed;
    tap->stride = 0;
    error_wrap(err, "waiting at message %" PRId64 ", which cannot be stored", tap->refused);
    return error_advise(err, "%s",
                        err->kind == ERROR_INPUT
                            ? "nothing is skipped: mend that and reload, or delete the message "
                              "from the stream to give up its ticks"
                            : "nothing is skipped, and it goes on once the database is mended");
}

/* After the packer has failed. True if reading again will bring it nearer to the cause. */
static bool narrow_down(struct tap *tap, const struct packer *packer, struct error *err)
{
    *err = packer->error;
    bool may_be_one_message = err->kind == ERROR_INPUT || err->kind == ERROR_DAMAGED;
    if (packer->messages == 0 || (packer->messages > 1 && !may_be_one_message)) {
        return false;
    }
    if (packer->messages == 1 && packer->last_packed <= tap->suspects_end) {
        return wait_at_refused(tap, packer, err);
    }
    tap->suspects_end = MAX(tap->suspects_end, packer->last_packed);
    tap->stride = MIN(packer->messages, NARROWING * NARROWING * NARROWING) / NARROWING;
    return true;
}

/* True if the next session may begin at once. */
static bool run_session(struct tap *tap, const struct setup *setup, const struct origin *origin,
                        struct error *err)
{
    struct session session = {tap, setup, .packer = {tap->daemon->pipeline}};
    struct packer *packer = &session.packer;
    claim_init(&session.claim, &packer->setup.source);
    bool ok = begin(&session, origin, err);
    while (ok && !packer->failed && goes_on(tap, setup)) {
        ok = step(&session, err);
    }
    ok = ok && (session.first_skipped == 0 || packer->failed || inspect(&session, err));
    consumer_close(&session.consumer);
    link_close(&session.link);
    packer_settle(packer);
    claims_remove(tap->claims, &session.claim);
    claim_release(&session.claim);
    ok = packer->failed ? narrow_down(tap, packer, err) : ok;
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
            tap->suspects_end = tap->refused = tap->back_off_ns = 0;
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
