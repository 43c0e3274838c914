#include "service/nats/consumer.h"

#include "base/clock.h"

#define HEARTBEAT_NS (500 * MILLISECOND_NS)
#define SILENCE_NS (6 * HEARTBEAT_NS)
#define WAITING_MAX_BYTES (128 << 20) /* Flow control holds it to well under this. */
#define LOST_MESSAGE "a message was lost on its way from the broker"

bool consumer_open(struct consumer *consumer, struct broker_link *link, const char *subject,
                   int64_t first_sequence, struct error *err)
{
    *consumer = (struct consumer){link};
    natsInbox *inbox = NULL;
    jsConsumerInfo *info = NULL;
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    natsStatus status = natsInbox_Create(&inbox);
    config.DeliverSubject = inbox;
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = (uint64_t)first_sequence;
    config.FilterSubject = subject;
    config.HeadersOnly = subject == NULL;
    config.AckPolicy = js_AckNone;
    config.FlowControl = true;
    config.Heartbeat = HEARTBEAT_NS;
    config.Replicas = 1;
    config.MemoryStorage = true;
    if (status == NATS_OK) {
        status = natsConnection_SubscribeSync(&consumer->subscription, link->connection, inbox);
    }
    if (status == NATS_OK) {
        natsSubscription_SetPendingLimits(consumer->subscription, -1, WAITING_MAX_BYTES);
        status = js_AddConsumer(&info, link->jetstream, link->stream, &config, NULL, NULL);
    }
    consumer->opened_ns = info == NULL ? 0 : info->Created;
    jsConsumerInfo_Destroy(info);
    natsInbox_Destroy(inbox);
    consumer->received_ns = clock_steady_ns();
    return link_succeeded(status, "subscribe", err);
}

void consumer_close(struct consumer *consumer)
{
    natsMsg_Destroy(consumer->held);
    natsSubscription_Destroy(consumer->subscription);
    *consumer = (struct consumer){0};
}

/* Handles a flow control request or a heartbeat. A heartbeat repeats any request that is still
 * unanswered. */
static bool take_control_message(struct consumer *consumer, struct consumer_result *out,
                                 struct error *err)
{
    natsMsg *message = consumer->held;
    const char *reply = natsMsg_GetReply(message);
    int64_t delivered;
    if (reply != NULL || natsMsgHeader_Get(message, "Nats-Consumer-Stalled", &reply) == NATS_OK) {
        return link_succeeded(natsConnection_Publish(consumer->link->connection, reply, NULL, 0),
                              "answer the broker", err);
    }
    if (!link_read_numbers(message, "Nats-Last-Consumer", &delivered, 1) ||
        !link_read_numbers(message, "Nats-Last-Stream", &out->sequence, 1)) {
        return error_set(err, ERROR_NETWORK, "the broker has ended the subscription");
    }
    out->kind = CONSUMED_ALL;
    return (uint64_t)delivered == consumer->delivered ||
           error_set(err, ERROR_NETWORK, LOST_MESSAGE);
}

static bool take_message(struct consumer *consumer, struct consumer_result *out, struct error *err)
{
    natsMsg *message = consumer->held;
    jsMsgMetaData *metadata = NULL;
    if (!link_succeeded(natsMsg_GetMetaData(&metadata, message), "read a message", err)) {
        return false;
    }
    bool is_next = metadata->Sequence.Consumer == ++consumer->delivered;
    size_t length = (size_t)natsMsg_GetDataLength(message);
    *out = (struct consumer_result){CONSUMED_MESSAGE,
                                    (int64_t)metadata->Sequence.Stream,
                                    {length == 0 ? "" : natsMsg_GetData(message), length},
                                    metadata->Timestamp};
    jsMsgMetaData_Destroy(metadata);
    return is_next || error_set(err, ERROR_NETWORK, LOST_MESSAGE);
}

bool consumer_next(struct consumer *consumer, int64_t wait_ms, struct consumer_result *out,
                   struct error *err)
{
    natsMsg_Destroy(consumer->held);
    consumer->held = NULL;
    *out = (struct consumer_result){CONSUMED_NOTHING};
    natsStatus status = natsSubscription_NextMsg(&consumer->held, consumer->subscription, wait_ms);
    if (status == NATS_TIMEOUT) {
        return clock_steady_ns() - consumer->received_ns < SILENCE_NS ||
               error_set(err, ERROR_NETWORK, "the broker has gone silent");
    }
    if (!link_succeeded(status, "read from the broker", err)) {
        return false;
    }
    consumer->received_ns = clock_steady_ns();
    struct text reply = text_of(natsMsg_GetReply(consumer->held));
    return text_skip(&reply, "$JS.ACK.") ? take_message(consumer, out, err)
                                         : take_control_message(consumer, out, err);
}
