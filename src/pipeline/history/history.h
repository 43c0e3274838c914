/* What a feed remembers of its earlier records, because they decide what later ones mean: a quote's
 * last sides, the pass through a repeated hour, the times that OHLC records have had, and which
 * of some identical trades have been dropped as cancelled.
 *
 * Chunks are folded in parallel without it. When a chunk's turn to be merged comes, the history
 * takes in its survey. If that is not enough, the chunk is folded again, one record after another.
 * It belongs to the worker that is merging. Zeroed is empty. */
#pragma once

#include "model/correction.h"
#include "pipeline/history/second_pass.h"
#include "pipeline/history/survey.h"
#include "pipeline/naming.h"

struct history {
    struct symbols names; /* As they are stored. */
    struct symbol_history {
        struct last_quote quote;
        struct pass pass;
        struct time_range times; /* Of its OHLC records since the feed began. */
    } * symbols;
    size_t capacity;
    struct feed_pass pass;
    struct time_range times, resumed_times; /* Of all OHLC records, and of those before the feed. */
    struct record_index *index; /* Of all OHLC records, once one may have been a repeat. */
    bool is_loaded, has_changed;
    bool was_needed; /* Some chunk was folded again. */
    struct twin_counts twins;

    uint32_t *ids; /* 1 + its own id, by those of the chunk that is being folded again. */
    size_t id_count, id_capacity;
};

void history_release(struct history *history);

/* Whether history_take_survey() may return false, so that the chunk must keep its text. */
bool history_may_need_text(const struct chunk *chunk);

/* Takes in the feed's next chunk. If it returns false, history_settle() must see all the chunk's
 * records instead. Both fail the chunk if they must. */
bool history_take_survey(struct history *history, struct store *store, struct chunk *chunk);

/* Its own id for a symbol of `keys`. Reset `id_count` before using it with other keys. */
uint32_t history_find_symbol(struct history *history, const struct symbol_naming *naming,
                             const struct symbols *keys, uint32_t symbol);

/* Gives a record that is accepted, a duplicate or half a quote its final tick and verdict. */
void history_settle(struct history *history, const struct symbol_naming *naming,
                    struct chunk *chunk, struct text line, struct read_record *record);

/* Replaces `out` with what must be stored to resume from here, or with nothing if that is as it
 * was. */
void history_save(struct history *history, const struct feed_setup *setup, struct buffer *out);
