/* Packs broker messages into the chunks of a pipeline feed, and commits their sequence numbers with
 * them. A message is never split across commits. Calls block while the store lags. Not
 * thread-safe. */
#pragma once

#include "ingest/message_reader.h"
#include "ingest/session.h"

/* The caller sets the first three fields; the rest begin zeroed. */
struct message_feed {
    struct session session;                /* message_feed_wait() advances its position. */
    struct message_reader *message_reader; /* Its current layouts are saved with each commit. */

    struct stream_mark mark; /* Committed with each sequence. The caller keeps it current. */

    struct chunk *chunk;

    /* Messages with records since the last successful wait, and the sequence of the newest. */
    int64_t messages, last_packed;
    bool failed; /* From then on, nothing more is committed. */
    struct error error;
};

/* The message's layout must stay valid until message_feed_wait() has returned. */
void message_feed_add(struct message_feed *feed, int64_t sequence,
                      const struct message_records *message);

/* Advances past a message, and counts its `records` as rejected. */
void message_feed_reject(struct message_feed *feed, int64_t sequence, struct text records,
                         const char *reason);

/* Adds a row to `rejects` that explains an event, without counting a record. */
void message_feed_note(struct message_feed *feed, const char *reason);

/* Moves past messages that are not for this source. */
void message_feed_skip(struct message_feed *feed, int64_t sequence);

/* Submits the chunk being filled, and updates `failed`. */
void message_feed_flush(struct message_feed *feed);

/* Waits until everything is committed or has failed, and closes the pipeline feed. */
void message_feed_wait(struct message_feed *feed);
