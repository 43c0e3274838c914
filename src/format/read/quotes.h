/* An empty side of a quote keeps the symbol's last one. */
#pragma once

#include "format/read/reader.h"

/* A symbol's quote with the latest time. */
struct last_quote {
    int64_t time_ns;
    double sides[2]; /* The bid and the ask; NaN until it has had one. */
};

#define NO_QUOTE ((struct last_quote){INT64_MIN, {NAN, NAN}})

static inline bool quotes_keep_sides(const struct layout *layout)
{
    return layout->shape == SHAPE_QUOTE && layout->quote == QUOTE_MID;
}

/* Takes the symbol's next quote, and accepts half a quote if the other side is known. */
void quotes_settle(struct last_quote *last, struct read_record *record);
