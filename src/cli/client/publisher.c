/* Publishes a round of piles at a time. A symbol has one message in flight, so a retry cannot
 * overtake; and a message keeps its Nats-Msg-Id, so the broker drops one that it already has. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/memory.h"
#include "cli/client/publisher.h"
#include "cli/client/resume.h"
#include "model/subject.h"
#include "service/nats/broker.h"
#include "service/nats/identity.h"

#define MESSAGE_BYTES (256 << 10)
#define HEADERS_BYTES 512 /* They count towards the broker's limit. */
#define IN_FLIGHT_MAX 256
#define ID_BYTES 96

struct publisher {
    const struct options *options;
    struct sorter *sorter;
    struct link link;
    natsSubscription *answers;
    natsInbox *inbox;
    struct stream_facts facts; /* As they were last seen. */
    uint64_t run;              /* Sets its messages' ids apart from those of any other. */
    bool is_file;
    struct resume resume; /* For a file. */
    struct checkpoint next;
    int64_t records; /* That this run has published. */
    int64_t messages;

    struct flight {
        struct pile *pile;
        size_t bytes;
        int64_t number;
        bool stored;
    } flights[IN_FLIGHT_MAX];
    size_t count, unanswered;
    struct buffer subject, body;
};

static void disconnect(struct publisher *publisher)
{
    natsSubscription_Destroy(publisher->answers);
    natsInbox_Destroy(publisher->inbox);
    publisher->answers = NULL;
    publisher->inbox = NULL;
    link_close(&publisher->link);
}

/* Whether anything in the stream counts as published. */
static bool has_begun(const struct publisher *publisher)
{
    return publisher->messages > 0 || publisher->count > publisher->unanswered ||
           publisher->resume.last.sequence != 0;
}

static bool try_stream(struct publisher *publisher, struct error *err)
{
    struct stream_facts facts;
    struct stream_mark mark = identity_mark(&publisher->facts);
    enum identity identity = IDENTITY_SAME;
    if (!link_describe_stream(&publisher->link, &facts, err) ||
        (has_begun(publisher) &&
         !identity_judge(&publisher->link, &facts, &mark, mark.sequence, &identity, err))) {
        return false;
    }
    if (identity > IDENTITY_LIKELY) {
        return error_set(err, ERROR_INPUT,
                         "the stream was recreated, without what was sent so far");
    }
    publisher->facts = facts;
    return true;
}

static bool connect_anew(struct publisher *publisher, struct error *err)
{
    if (!link_open(&publisher->link, publisher->options, err) || !try_stream(publisher, err) ||
        !link_succeeded(natsInbox_Create(&publisher->inbox), "subscribe", err)) {
        return false;
    }
    char answers[128];
    snprintf(answers, sizeof answers, "%s.*", publisher->inbox);
    return link_succeeded(
        natsConnection_SubscribeSync(&publisher->answers, publisher->link.connection, answers),
        "subscribe", err);
}

/* Valid until the next call. */
static struct text subject_of(struct publisher *publisher, const struct pile *pile)
{
    struct buffer *subject = &publisher->subject;
    buffer_clear(subject);
    buffer_printf(subject, "%s", options_text(publisher->options, OPTION_SUBJECT));
    subject_append_symbol(subject, sorter_symbol(publisher->sorter, pile),
                          (uint32_t)options_number(publisher->options, OPTION_PARTITIONS));
    return buffer_text(subject);
}

/* A file's message has the same id in every run, since one that a killed run sent may be stored
 * only after the next run has looked. */
static natsStatus label(const struct publisher *publisher, const struct flight *flight,
                        natsMsg *message)
{
    char id[ID_BYTES];
    if (!publisher->is_file) {
        snprintf(id, sizeof id, "%016" PRIx64 "-%" PRId64, publisher->run, flight->number);
        return link_identify(&publisher->link, message, id);
    }
    const struct checkpoint *round = &publisher->resume.last;
    size_t reach = flight->pile->sent_bytes + flight->bytes;
    snprintf(id, sizeof id, "%016" PRIx64 "-%" PRId64 "-%td-%zu", round->file_hash, round->sequence,
             flight->pile - publisher->sorter->piles, reach);
    natsStatus status = link_identify(&publisher->link, message, id);
    return status == NATS_OK ? resume_label(&publisher->resume, message, reach) : status;
}

static bool launch(struct publisher *publisher, size_t which, struct error *err)
{
    const struct flight *flight = &publisher->flights[which];
    struct buffer *body = &publisher->body;
    char reply[128];
    buffer_clear(body);
    buffer_append_text(body, buffer_text(&publisher->sorter->opening));
    buffer_append(body, flight->pile->records.data + flight->pile->sent_bytes, flight->bytes);
    snprintf(reply, sizeof reply, "%s.%" PRId64, publisher->inbox, flight->number);
    natsMsg *message = NULL;
    natsStatus status = natsMsg_Create(&message, subject_of(publisher, flight->pile).data, reply,
                                       body->data, (int)body->length);
    status = status == NATS_OK ? label(publisher, flight, message) : status;
    if (status == NATS_OK) {
        status = natsConnection_PublishMsg(publisher->link.connection, message);
    }
    natsMsg_Destroy(message);
    return link_succeeded(status, "publish", err);
}

static bool await_answer(struct publisher *publisher, struct error *err)
{
    natsMsg *answer = NULL;
    natsStatus status = natsSubscription_NextMsg(&answer, publisher->answers, LINK_TIMEOUT_MS);
    bool ok = link_read_receipt(&publisher->link, status, answer, &(struct receipt){0}, err);
    if (ok) {
        int64_t number =
            strtoll(natsMsg_GetSubject(answer) + strlen(publisher->inbox) + 1, NULL, 10);
        size_t which = (size_t)(number - publisher->flights[0].number);
        if (which < publisher->count && !publisher->flights[which].stored) {
            publisher->flights[which].stored = true;
            publisher->unanswered--;
        }
    }
    natsMsg_Destroy(answer);
    return ok;
}

static bool try_flights(struct publisher *publisher, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < publisher->count; i++) {
        ok = publisher->flights[i].stored || launch(publisher, i, err);
    }
    while (ok && publisher->unanswered > 0) {
        ok = await_answer(publisher, err);
    }
    return ok;
}

static bool try_recovery(struct publisher *publisher, struct error *err)
{
    struct outbox *outbox = publisher->sorter->outbox;
    return !publisher->is_file || resume_recover(&publisher->resume, &publisher->link, outbox, err);
}

static bool try_checkpoint(struct publisher *publisher, struct error *err)
{
    char id[ID_BYTES];
    snprintf(id, sizeof id, "%016" PRIx64 "-%" PRId64 "-%" PRId64, publisher->run,
             publisher->next.first_record, publisher->next.end_record);
    return resume_advance(&publisher->resume, &publisher->link, &publisher->facts, publisher->next,
                          id, err);
}

/* A retry after the stream has forgotten the ids could store a message twice. */
static int64_t patience_ns(const struct publisher *publisher)
{
    int64_t wanted_ns = options_number(publisher->options, OPTION_RETRY_S) * SECOND_NS;
    return publisher->count == 0 ? wanted_ns
                                 : MIN(wanted_ns, publisher->facts.duplicate_window_ns / 2);
}

/* Connects if need be, and repeats `attempt` while only the network fails. */
static bool retry(struct publisher *publisher, bool (*attempt)(struct publisher *, struct error *),
                  struct error *err)
{
    int64_t since_ns = clock_steady_ns();
    for (int64_t back_off_ns = 0;; clock_sleep(back_off_ns)) {
        if ((publisher->answers != NULL || connect_anew(publisher, err)) &&
            attempt(publisher, err)) {
            return true;
        }
        disconnect(publisher);
        if (err->kind != ERROR_NETWORK || clock_steady_ns() - since_ns >= patience_ns(publisher)) {
            return false;
        }
        if (back_off_ns == 0) {
            log_warning("%s; retrying for up to %" PRId64 " s", err->text,
                        patience_ns(publisher) / SECOND_NS);
        }
        back_off_ns = link_back_off_ns(back_off_ns);
    }
}

static bool land_flights(struct publisher *publisher, struct error *err)
{
    if (publisher->count > 0 && !retry(publisher, try_flights, err)) {
        return false;
    }
    for (size_t i = 0; i < publisher->count; i++) {
        publisher->flights[i].pile->sent_bytes += publisher->flights[i].bytes;
    }
    publisher->messages += (int64_t)publisher->count;
    publisher->count = 0;
    return true;
}

static bool add_flight(struct publisher *publisher, struct pile *pile, struct error *err)
{
    int64_t room = MIN(publisher->facts.message_max_bytes, MESSAGE_BYTES) - HEADERS_BYTES -
                   (int64_t)publisher->sorter->opening.length;
    size_t bytes = sorter_cut(publisher->sorter, pile, (size_t)MAX(room, 0));
    if (bytes == 0) {
        return error_set(err, ERROR_INPUT, "a record does not fit a message of %" PRId64 " bytes",
                         MIN(publisher->facts.message_max_bytes, MESSAGE_BYTES));
    }
    publisher->flights[publisher->count] =
        (struct flight){pile, bytes, publisher->messages + (int64_t)publisher->count};
    publisher->unanswered = ++publisher->count;
    return publisher->count < IN_FLIGHT_MAX || land_flights(publisher, err);
}

static bool publish_piles(struct publisher *publisher, struct error *err)
{
    bool ok = true;
    for (bool more = true; ok && more;) {
        more = false;
        for (size_t i = 0; ok && i < publisher->sorter->pile_count; i++) {
            struct pile *pile = &publisher->sorter->piles[i];
            if (pile->sent_bytes < pile->records.length) {
                more = true;
                ok = add_flight(publisher, pile, err);
            }
        }
        ok = ok && land_flights(publisher, err);
    }
    /* A stream can be recreated under a connection that stays up. */
    return ok && retry(publisher, try_stream, err);
}

/* Says that all records before `first` are stored, and that those up to the sorter's place follow.
 */
static bool add_checkpoint(struct publisher *publisher, int64_t first, struct error *err)
{
    publisher->next = publisher->resume.own;
    publisher->next.first_record = first;
    publisher->next.end_record = publisher->sorter->outbox->dropped;
    publisher->next.is_last = publisher->sorter->outbox->ended;
    return !publisher->is_file || retry(publisher, try_checkpoint, err);
}

/* Finishes the round in which an earlier run ended. */
static bool finish_earlier_round(struct publisher *publisher, struct error *err)
{
    struct sorter *sorter = publisher->sorter;
    const struct checkpoint *round = &publisher->resume.last;
    if (!sorter_refill(sorter, round->first_record, round->end_record, err)) {
        return false;
    }
    for (struct pile *pile = sorter->piles; pile < sorter->piles + sorter->pile_count; pile++) {
        size_t reach = resume_reach(&publisher->resume, subject_of(publisher, pile));
        pile->sent_bytes = MIN(reach, pile->records.length);
        publisher->records += sorter_count_unsent(sorter, pile);
    }
    return publish_piles(publisher, err);
}

static bool publish_round(struct publisher *publisher, struct error *err)
{
    const struct outbox *outbox = publisher->sorter->outbox;
    int64_t first = outbox->dropped;
    if (!sorter_fill(publisher->sorter, err)) {
        return false;
    }
    publisher->records += outbox->dropped - first;
    return outbox->dropped == first ||
           (add_checkpoint(publisher, first, err) && publish_piles(publisher, err));
}

static bool publish_all(struct publisher *publisher, struct error *err)
{
    const struct checkpoint *last = &publisher->resume.last;
    bool ok = last->sequence == 0 || finish_earlier_round(publisher, err);
    while (ok && !sorter_is_done(publisher->sorter)) {
        ok = publish_round(publisher, err);
    }
    return ok && (last->first_record == last->end_record ||
                  add_checkpoint(publisher, publisher->sorter->outbox->dropped, err));
}

static void report(const struct publisher *publisher, struct buffer *done)
{
    int64_t earlier = publisher->sorter->outbox->total - publisher->records;
    buffer_printf(done, "published records=%" PRId64 " messages=%" PRId64, publisher->records,
                  publisher->messages);
    if (earlier > 0) {
        buffer_printf(done, " already=%" PRId64, earlier);
    }
}

bool broker_publish(const struct options *options, struct sorter *sorter, struct buffer *done,
                    struct error *err)
{
    struct publisher publisher = {options, sorter,
                                  .is_file = input_file_bytes(sorter->outbox->input) >= 0};
    if (!link_check(options, false, err)) {
        return false;
    }
    resume_init(&publisher.resume, options, sorter);
    bool is_ready = (getrandom(&publisher.run, sizeof publisher.run, 0) == sizeof publisher.run ||
                     error_errno(err, ERROR_RESOURCE, "get random bytes")) &&
                    retry(&publisher, try_recovery, err);
    bool ok = is_ready && publish_all(&publisher, err);
    if (is_ready && !ok && has_begun(&publisher)) {
        error_advise(err, "%s",
                     publisher.is_file
                         ? "run this again to publish what the stream lacks"
                         : "a part is in the stream, and would count twice if it were sent again");
    }
    report(&publisher, done);
    disconnect(&publisher);
    link_shut_down();
    resume_release(&publisher.resume);
    buffer_release(&publisher.subject);
    buffer_release(&publisher.body);
    return ok;
}
