/* The ticks that are to be kept of some chunks of input, as groups of segments; see segment.h.
 * Zeroed is empty. */
#pragma once

#include "base/buffer.h"

struct tick_chunks {
    struct buffer groups;
    struct tick_chunk {
        int64_t first_rank; /* Says when it arrived, among the chunks of all feeds. */
        bool has_totals;    /* Its sizes are running totals. */
        size_t start, end;  /* In `groups`. */
    } * items;
    size_t count, capacity;
};

/* Makes a chunk of the groups that have been appended since the last. */
void tick_chunks_end(struct tick_chunks *chunks, struct tick_chunk like);
void tick_chunks_append(struct tick_chunks *into, const struct tick_chunks *from);
struct text tick_chunk_groups(const struct tick_chunks *chunks, const struct tick_chunk *chunk);

/* Keeps the memory, unless there is much of it. */
void tick_chunks_clear(struct tick_chunks *chunks);
void tick_chunks_release(struct tick_chunks *chunks);
