/* Records by symbol and time, in a temporary file with a bounded cache. For one thread at a time.
 */
#pragma once

#include "base/buffer.h"

struct indexed_record {
    struct text symbol;
    int64_t time_ns, values_hash;
};

struct record_index;

struct record_index *record_index_create(void);
void record_index_destroy(struct record_index *index);

enum record_match { RECORD_IS_NEW, RECORD_REPEATS, RECORD_DIFFERS };

/* Adds a record, or compares it with the one that the index has of that symbol and time. */
MUST_USE bool record_index_add(struct record_index *index, const struct indexed_record *record,
                               enum record_match *match, struct error *err);
