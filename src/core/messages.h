/* Which of a broker's messages a batch was made from. Zeroed is none. */
#pragma once

#include <stdint.h>

/* The part of a JetStream stream that a source takes. */
struct share {
    const char *stream, *subject;
    int64_t created_ns;
};

struct message_range {
    int64_t first_sequence, last_sequence; /* 0 for none. */
};

/* `from` follows `into` in the stream. */
static inline void message_range_append(struct message_range *into,
                                        const struct message_range *from)
{
    if (into->first_sequence == 0) {
        into->first_sequence = from->first_sequence;
    }
    if (from->last_sequence > into->last_sequence) {
        into->last_sequence = from->last_sequence;
    }
}
