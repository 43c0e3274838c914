/* What tells one trade from another: its id, and the venue that numbered it. */
#pragma once

#include "format/read/fields.h"

struct trade_id {
    int64_t number; /* Negative for text. */
    enum id_kind kind;
    int64_t venue; /* As in struct id_scope. */
};

/* Whether ids are checked for every symbol, and not only for those that already keep ids. */
static inline bool dedup_is_on(enum dedup dedup)
{
    return dedup == DEDUP_REQUIRED || dedup == DEDUP_IF_GIVEN;
}

/* The venue's name in a record, without what the layout says comes before it. */
struct text trade_id_venue_name(const struct layout *layout, const struct fields *fields);

/* The kind and the venue of a record's id. */
struct trade_id trade_id_numbering(const struct layout *layout, const struct fields *fields);

/* Reads an id that is not missing. Returns NULL, or why it cannot be used. */
const char *trade_id_read(const struct layout *layout, const struct fields *fields,
                          struct trade_id *out);

/* Whether all lines of CSV have one venue and facility, which it gives. A scan reads neither, so it
 * can take only such text where they matter. */
bool trade_id_find_common_venue(const struct layout *layout, struct text lines, struct fields *out);
