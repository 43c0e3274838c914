/* Reads a stream's messages in order, with none missing. It is an ephemeral consumer without
 * acknowledgements, so it depends on no state in the broker. Flow control bounds the messages
 * waiting in memory. After any failure, open a new one. */
#pragma once

#include "service/nats/link.h"

/* Zeroed is closed. */
struct consumer {
    struct broker_link *link;
    natsSubscription *subscription;
    natsMsg *held;
    uint64_t delivered;
    int64_t received_ns;
    int64_t opened_ns; /* By the broker's clock. */
};

struct consumer_result {
    enum {
        CONSUMED_NOTHING,
        CONSUMED_MESSAGE,
        CONSUMED_ALL, /* Up to `sequence`, the stream has no more of the subject. */
    } kind;
    int64_t sequence;
    struct text data; /* Valid until the next call. */
    int64_t time_ns;  /* When the broker stored it. */
};

/* With a NULL `subject` it reads every subject, but only the headers, which are in `held`. Call
 * consumer_close() even after a failure. */
MUST_USE bool consumer_open(struct consumer *consumer, struct broker_link *link,
                            const char *subject, int64_t first_sequence, struct error *err);
void consumer_close(struct consumer *consumer);

MUST_USE bool consumer_next(struct consumer *consumer, int64_t wait_ms, struct consumer_result *out,
                            struct error *err);
