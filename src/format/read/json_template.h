/* The outline of the last JSON line that yajl accepted: all its text but the values. A feed's lines
 * mostly share one, and a line that has it, with simple values, needs no parsing. That is several
 * times faster, and yajl stays the judge of anything else. Zeroed matches nothing. */
#pragma once

#include "format/read/keyed.h"

#define SKELETON_VALUES_MAX 64
#define SKELETON_BYTES 4096

struct skeleton {
    bool usable;
    struct joint {
        struct text before; /* Since the last value. */
        struct text key;
        bool quoted;
    } joints[SKELETON_VALUES_MAX];
    size_t count;
    struct text after;

    char bytes[SKELETON_BYTES];
    size_t used;
    struct text unread; /* Of the line being learnt; absent once that has proved impossible. */
};

/* Learns a line: each value is noted in order, and the end only if the line was valid. A value that
 * is absent, as one with escapes must be, makes the line unfit to learn from. */
void skeleton_begin(struct skeleton *skeleton, struct text line);
void skeleton_note(struct skeleton *skeleton, struct text key, struct text value, bool quoted);
void skeleton_end(struct skeleton *skeleton);

/* Gives the sink the line's values, or nothing if it does not match. */
bool skeleton_match(const struct skeleton *skeleton, struct text line, struct keyed_sink sink);
