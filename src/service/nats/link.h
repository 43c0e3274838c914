/* A connection to one of a cluster's brokers, for one thread. It never reconnects by itself: its
 * owner knows where to resume, and makes a new one. ERROR_NETWORK is the failure that a new one may
 * not have. No error shows a credential. */
#pragma once

#include <nats/nats.h>

#include "config/options.h"

#define LINK_TIMEOUT_MS 2000

/* Zeroed is closed. */
struct link {
    natsConnection *connection;
    jsCtx *jetstream;
    const char *stream, *subject;
};

struct stream_facts {
    int64_t created_ns;
    int64_t first_sequence, last_sequence;
    int64_t first_ns, last_ns; /* When those were stored, or 0. An emptied stream keeps the last. */
    int64_t duplicate_window_ns;
    int64_t message_max_bytes;
    bool keeps_what_is_read, limits_each_subject;
};

/* Judges the options of a broker without reaching it. */
MUST_USE bool link_check(const struct options *options, bool subject_is_filter, struct error *err);

/* The options must outlast it. link_close() follows, also after a failure. */
MUST_USE bool link_open(struct link *link, const struct options *options, struct error *err);
void link_close(struct link *link);

MUST_USE bool link_describe_stream(struct link *link, struct stream_facts *out, struct error *err);

/* `*out` is NULL if the stream does not hold that message. The caller destroys it. */
MUST_USE bool link_find_message(struct link *link, int64_t sequence, natsMsg **out,
                                struct error *err);

/* The same for a subject's newest message. */
MUST_USE bool link_find_last(struct link *link, const char *subject, natsMsg **out,
                             struct error *err);

/* When a message was stored, or 0 if the stream no longer knows. */
MUST_USE bool link_find_time(struct link *link, const struct stream_facts *facts, int64_t sequence,
                             int64_t *time_ns, struct error *err);

/* Has the broker store a message only in this stream, and only once while it remembers the id. */
natsStatus link_identify(const struct link *link, natsMsg *message, const char *id);

/* The broker's answer to a published message. */
struct receipt {
    int64_t sequence;
    int64_t code; /* The jsErrCode of a refusal. */
};

/* Fails unless the message is stored. `status` is that of the wait for the `answer`. */
MUST_USE bool link_read_receipt(const struct link *link, natsStatus status, natsMsg *answer,
                                struct receipt *out, struct error *err);

/* Whether a call of the library went well. Otherwise its words follow `what` in the error. */
MUST_USE bool link_succeeded(natsStatus status, const char *what, struct error *err);

/* How long to wait after one more failure in a row. The first follows 0. */
int64_t link_back_off_ns(int64_t last_ns);

/* Ends the library's threads, once every link is closed. */
void link_shut_down(void);
