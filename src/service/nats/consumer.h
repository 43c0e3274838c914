/* A stream's messages in order, with none left out. The broker keeps nothing that matters for it:
 * it is an ephemeral consumer with no acknowledgements, and the broker's flow control bounds what
 * waits in memory. After any failure, make a new one. */
#pragma once

#include "service/nats/link.h"

/* Zeroed is closed. */
struct consumer {
    struct link *link;
    natsSubscription *subscription;
    natsMsg *held;
    uint64_t delivered;
    int64_t heard_ns;
    int64_t opened_ns; /* By the broker's clock. */
};

struct consumed {
    enum {
        CONSUMED_NOTHING,
        CONSUMED_MESSAGE,
        CONSUMED_ALL, /* Up to `sequence`, the stream has no more of the subject. */
    } kind;
    int64_t sequence;
    struct text data; /* Valid until the next call. */
    int64_t time_ns;  /* When the broker stored it. */
};

/* consumer_close() follows, also after a failure. */
MUST_USE bool consumer_open(struct consumer *consumer, struct link *link, const char *subject,
                            int64_t first_sequence, struct error *err);
/* The same for the messages of every subject, without their data. `held` has the headers. */
MUST_USE bool consumer_open_headers(struct consumer *consumer, struct link *link,
                                    int64_t first_sequence, struct error *err);
void consumer_close(struct consumer *consumer);

MUST_USE bool consumer_next(struct consumer *consumer, int64_t wait_ms, struct consumed *out,
                            struct error *err);
