/* What a chunk's first fold finds out for its feed's history: whether some record depends on
 * earlier ones, and otherwise what later records will need to know of this chunk. Zeroed is empty.
 */
#pragma once

#include "format/read/quotes.h"

struct chunk;
struct feed_setup;

struct survey {
    bool needs_history;
    bool has_distinct_times; /* Known of all its lines already. */
    struct symbol_survey {
        struct time_range times; /* Of OHLC records. */
        struct last_quote quote;
        int64_t quote_rank;
    } * symbols; /* By the chunk's symbol ids. */
    size_t count, capacity;
};

/* Whether a symbol may have only one record for each time. */
bool survey_checks_repeats(const struct feed_setup *setup);

void survey_clear(struct survey *survey);
void survey_release(struct survey *survey);

/* Notes the bars that a scan has just made. `reader` must have begun on the chunk's symbols. */
void survey_add_scanned(struct chunk *chunk, struct reader *reader, bool has_handed_back);

/* Notes a record that is accepted, or half a quote. */
void survey_add(struct chunk *chunk, const struct read_record *record);
