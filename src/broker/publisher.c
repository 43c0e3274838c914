/* Publishes a round of piles at a time. A symbol has one message in flight, so a retry cannot
 * overtake; and a message keeps its Nats-Msg-Id, so the broker drops one that it already has. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <yajl/yajl_tree.h>

#include "broker/broker.h"
#include "broker/link.h"
#include "core/memory.h"
#include "core/subject.h"

#define MESSAGE_BYTES (256 << 10)
#define HEADERS_BYTES 512 /* They count towards the broker's limit. */
#define IN_FLIGHT_MAX 256

struct publisher {
    const struct options *options;
    struct sorter *sorter;
    struct link link;
    natsSubscription *answers;
    natsInbox *inbox;
    struct stream_facts facts; /* As they were at first. */
    uint64_t run;              /* Sets its messages' ids apart from those of any other. */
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

static bool connect_anew(struct publisher *publisher, struct error *err)
{
    struct stream_facts facts;
    if (!link_open(&publisher->link, publisher->options, err) ||
        !link_describe_stream(&publisher->link, &facts, err) ||
        !link_succeeded(natsInbox_Create(&publisher->inbox), "subscribe", err)) {
        return false;
    }
    publisher->facts = publisher->facts.created_ns == 0 ? facts : publisher->facts;
    if (facts.created_ns != publisher->facts.created_ns) {
        return error_set(err, ERROR_INPUT,
                         "the stream was recreated, without what was sent so far");
    }
    char answers[128];
    snprintf(answers, sizeof answers, "%s.*", publisher->inbox);
    return link_succeeded(
        natsConnection_SubscribeSync(&publisher->answers, publisher->link.connection, answers),
        "subscribe", err);
}

static bool launch(struct publisher *publisher, size_t which, struct error *err)
{
    const struct flight *flight = &publisher->flights[which];
    struct buffer *subject = &publisher->subject;
    struct buffer *body = &publisher->body;
    char reply[128], id[64];
    buffer_clear(subject);
    buffer_printf(subject, "%s", options_text(publisher->options, OPTION_SUBJECT));
    subject_append_symbol(subject, sorter_symbol(publisher->sorter, flight->pile),
                          (uint32_t)options_number(publisher->options, OPTION_PARTITIONS));
    buffer_clear(body);
    buffer_append_text(body, buffer_text(&publisher->sorter->opening));
    buffer_append(body, flight->pile->records.data + flight->pile->sent_bytes, flight->bytes);
    snprintf(reply, sizeof reply, "%s.%" PRId64, publisher->inbox, flight->number);
    snprintf(id, sizeof id, "%016" PRIx64 "-%" PRId64, publisher->run, flight->number);
    natsMsg *message = NULL;
    natsStatus status =
        natsMsg_Create(&message, subject->data, reply, body->data, (int)body->length);
    status = status == NATS_OK ? natsMsgHeader_Set(message, "Nats-Msg-Id", id) : status;
    if (status == NATS_OK) {
        status = natsMsgHeader_Set(message, "Nats-Expected-Stream", publisher->link.stream);
    }
    if (status == NATS_OK) {
        status = natsConnection_PublishMsg(publisher->link.connection, message);
    }
    natsMsg_Destroy(message);
    return link_succeeded(status, "publish", err);
}

static bool judge_answer(natsMsg *answer, struct error *err)
{
    const char *data = natsMsg_GetData(answer);
    yajl_val root = yajl_tree_parse(data == NULL ? "" : data, NULL, 0);
    yajl_val code = yajl_tree_get(root, (const char *[]){"error", "code", NULL}, yajl_t_number);
    yajl_val why =
        yajl_tree_get(root, (const char *[]){"error", "description", NULL}, yajl_t_string);
    bool ok =
        why == NULL && yajl_tree_get(root, (const char *[]){"seq", NULL}, yajl_t_number) != NULL;
    if (!ok) {
        bool lasts = code != NULL && YAJL_GET_INTEGER(code) < 500;
        error_set(err, lasts ? ERROR_INPUT : ERROR_NETWORK, "the broker says: %s",
                  why != NULL ? why->u.string : "nothing that is understood");
    }
    yajl_tree_free(root);
    return ok;
}

static bool await_answer(struct publisher *publisher, struct error *err)
{
    natsMsg *answer = NULL;
    natsStatus status = natsSubscription_NextMsg(&answer, publisher->answers, LINK_TIMEOUT_MS);
    if (status == NATS_NO_RESPONDERS) {
        return error_set(err, ERROR_NETWORK, "no stream takes the subjects %s.>",
                         options_text(publisher->options, OPTION_SUBJECT));
    }
    bool ok = link_succeeded(status, "wait for the broker", err) && judge_answer(answer, err);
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
    bool ok = publisher->answers != NULL || connect_anew(publisher, err);
    for (size_t i = 0; ok && i < publisher->count; i++) {
        ok = publisher->flights[i].stored || launch(publisher, i, err);
    }
    while (ok && publisher->unanswered > 0) {
        ok = await_answer(publisher, err);
    }
    return ok;
}

/* A retry after the stream has forgotten the ids could store a message twice. */
static int64_t patience_ns(const struct publisher *publisher)
{
    int64_t wanted_ns = options_number(publisher->options, OPTION_RETRY_S) * SECOND_NS;
    return publisher->count == 0 ? wanted_ns
                                 : MIN(wanted_ns, publisher->facts.duplicate_window_ns / 2);
}

/* Connects if need be, and has all flights stored. */
static bool land_flights(struct publisher *publisher, struct error *err)
{
    int64_t since_ns = clock_steady_ns();
    for (int64_t back_off_ns = 0; !try_flights(publisher, err); clock_sleep(back_off_ns)) {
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

static bool publish_round(struct publisher *publisher, struct error *err)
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
    return ok;
}

bool broker_publish(const struct options *options, struct sorter *sorter, struct buffer *done,
                    struct error *err)
{
    struct publisher publisher = {options, sorter};
    if (!link_check(options, false, err)) {
        return false;
    }
    bool ok = (getrandom(&publisher.run, sizeof publisher.run, 0) == sizeof publisher.run ||
               error_errno(err, ERROR_RESOURCE, "get random bytes")) &&
              land_flights(&publisher, err);
    while (ok && !sorter->outbox->ended) {
        ok = sorter_fill(sorter, err) && publish_round(&publisher, err);
    }
    if (!ok && publisher.messages + (int64_t)(publisher.count - publisher.unanswered) > 0) {
        error_advise(err, "a part is in the stream, and would count twice if it were sent again");
    }
    buffer_printf(done, "published records=%" PRId64 " messages=%" PRId64, sorter->outbox->total,
                  publisher.messages);
    disconnect(&publisher);
    link_shut_down();
    buffer_release(&publisher.subject);
    buffer_release(&publisher.body);
    return ok;
}
