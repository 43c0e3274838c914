/* A connection to one of a cluster's brokers, for one thread. It never reconnects by itself: its
 * owner knows where to resume, and opens a new one. Only ERROR_NETWORK is worth retrying. No error
 * message contains a credential. */
#pragma once

#include <nats/nats.h>

#include "config/options.h"

#define LINK_TIMEOUT_MS 2000

/* Zeroed is closed. */
struct broker_link {
    natsConnection *connection;
    jsCtx *jetstream;
    const char *stream, *subject;
};

struct stream_info {
    int64_t created_ns;
    int64_t first_sequence, last_sequence;
    int64_t first_ns, last_ns; /* When those were stored, or 0. An emptied stream keeps the last. */
    int64_t duplicate_window_ns;
    int64_t message_max_bytes;
    bool keeps_what_is_read, limits_each_subject;
};

/* Validates a broker's options without connecting to it. */
MUST_USE bool link_check(const struct options *options, bool subject_is_filter, struct error *err);

/* The options must outlast it. Call link_close() even after a failure. */
MUST_USE bool link_open(struct broker_link *link, const struct options *options, struct error *err);
void link_close(struct broker_link *link);

MUST_USE bool link_describe_stream(struct broker_link *link, struct stream_info *out,
                                   struct error *err);

/* `*out` is NULL if the stream does not hold that message. The caller destroys it. */
MUST_USE bool link_find_message(struct broker_link *link, int64_t sequence, natsMsg **out,
                                struct error *err);

/* The same for a subject's newest message. */
MUST_USE bool link_find_last(struct broker_link *link, const char *subject, natsMsg **out,
                             struct error *err);

/* When a message was stored, or 0 if the stream no longer knows. */
MUST_USE bool link_find_time(struct broker_link *link, const struct stream_info *info,
                             int64_t sequence, int64_t *time_ns, struct error *err);

/* Sets headers so that the message is stored only in this stream, and only once within its
 * duplicate window. */
natsStatus link_set_message_id(const struct broker_link *link, natsMsg *message, const char *id);

/* Parses a header of `count` integers that are separated by spaces. */
bool link_read_numbers(natsMsg *message, const char *key, int64_t *numbers, size_t count);

/* The broker's answer to a published message. */
struct publish_ack {
    int64_t sequence;
    int64_t code; /* The jsErrCode of a refusal. */
};

/* Fails unless the message is stored. `status` is that of the wait for the `answer`. */
MUST_USE bool link_read_ack(const struct broker_link *link, natsStatus status, natsMsg *answer,
                            struct publish_ack *out, struct error *err);

/* Whether a libnats call succeeded. If not, the error is `what` followed by the library's
 * message. */
MUST_USE bool link_succeeded(natsStatus status, const char *what, struct error *err);

/* The delay before the next retry, given the last delay, or 0 after the first failure. */
int64_t link_back_off_ns(int64_t last_ns);

/* Ends the library's threads, once every link is closed. */
void link_shut_down(void);
