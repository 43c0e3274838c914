/* Records by symbol and time, in a temporary file with a bounded cache. For one thread at a time.
 */
#pragma once

#include "base/buffer.h"

struct indexed_record {
    struct text symbol;
    int64_t time_ns, values_hash;
    struct text line;
};

struct record_index;

struct record_index *record_index_create(void);
void record_index_destroy(struct record_index *index);

/* Adds a record, unless the index has one of that symbol and time. `earlier` is then that one,
 * until the next call. Otherwise its line is absent. */
MUST_USE bool record_index_add(struct record_index *index, const struct indexed_record *record,
                               struct indexed_record *earlier, struct error *err);
