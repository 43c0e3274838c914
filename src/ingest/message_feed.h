/* Packs messages into the chunks of a feed, each with the sequence that it reaches. A message is
 * never split across commits. Calls wait while the store lags. For one thread. */
#pragma once

#include "ingest/message_reader.h"
#include "ingest/session.h"

/* The caller sets the first three; the rest begins zeroed. */
struct message_feed {
    struct session session; /* Its position moves on with each message_feed_wait(). */
    struct message_reader
        *message_reader; /* Its standing layouts are committed with each message. */

    struct stream_mark mark; /* Committed with each sequence. The caller keeps it current. */

    struct chunk *chunk;

    int64_t messages, last_packed; /* How many with records this feed has, and the last. */
    bool failed;                   /* From then on, nothing more is committed. */
    struct error error;
};

/* Its manner must last until the packer has settled. */
void message_feed_add(struct message_feed *feed, int64_t sequence,
                      const struct message_records *message);

/* Passes a message whose `records` count as rejected. */
void message_feed_reject(struct message_feed *feed, int64_t sequence, struct text records,
                         const char *reason);

/* Leaves a row in `rejects` that stands for no record. */
void message_feed_note(struct message_feed *feed, const char *reason);

/* Moves past messages that are not for this source. */
void message_feed_skip(struct message_feed *feed, int64_t sequence);

/* Hands over what it holds, and finds out whether the feed has failed. */
void message_feed_flush(struct message_feed *feed);

/* Waits until all is committed, or has failed, and holds nothing afterwards. */
void message_feed_wait(struct message_feed *feed);
