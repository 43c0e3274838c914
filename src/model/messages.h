/* Which of a broker's messages a batch was made from. Zeroed is no message. */
#pragma once

#include <stdint.h>

#include "base/rule.h"

/* How far the times of one stream may be out of order: its servers' clocks differ, and a `seen_ns`
 * that was migrated from format 1 is in whole seconds. */
#define SEQUENCES_SLACK_NS SECOND_NS

/* The part of a JetStream stream that a source reads. */
struct stream_subject {
    const char *stream, *subject;
};

/* Distinguishes a stream from a re-created one with the same name. Times are by the broker's clock;
 * 0 is unknown. */
struct stream_mark {
    int64_t created_ns;        /* As last reported. A server's restart can move it forward. */
    int64_t seen_ns;           /* The stream still existed then. */
    int64_t sequence, time_ns; /* One of its messages, and when that was stored. */
};

struct message_range {
    int64_t first_sequence, last_sequence; /* 0 for none. */
    int64_t first_ns;                      /* When the first was stored. */
    struct stream_mark mark;               /* With the last message that was read. */
};

/* `from` follows `into` in the stream. */
static inline void message_range_append(struct message_range *into,
                                        const struct message_range *from)
{
    if (into->first_sequence == 0) {
        into->first_sequence = from->first_sequence;
        into->first_ns = from->first_ns;
    }
    if (from->last_sequence != 0 && from->last_sequence >= into->last_sequence) {
        into->last_sequence = from->last_sequence;
        into->mark = from->mark;
    }
}
