/* A live chunk's records, kept until they are committed. A bar does not show which of its ticks the
 * store cannot take, so the store has them read again, one at a time. */
#pragma once

#include "store/store.h"

struct feed_setup;

/* Zeroed is none. */
struct kept_text {
    const struct feed_setup *setup;
    struct text text;
    char *copy; /* What `text` lies in, unless the source keeps it. */
    int64_t now_ns, first_rank;
    size_t line_max_bytes;
    int64_t lines_before; /* In its batch. */
    uint32_t *left_out;   /* The offsets of ticks that their ids kept out, ascending. */
    size_t left_out_count, left_out_capacity;
};

/* Those of one batch, in order. Zeroed is empty. */
struct kept_texts {
    struct kept_text *items;
    size_t count, capacity;
    size_t copied_bytes;
};

void kept_text_leave_out(struct kept_text *kept, struct text line, struct text chunk_text);
void kept_text_release(struct kept_text *kept);

/* Takes it over, and leaves it zeroed. */
void kept_texts_add(struct kept_texts *texts, struct kept_text *kept, int64_t lines_before);

/* As read_again() of struct delivery. `ids` are the batch's. */
void kept_texts_read(const struct kept_texts *texts, struct store *store, const struct ids *ids,
                     const struct symbols *wanted, struct tick_taker taker);

void kept_texts_release(struct kept_texts *texts);
