/* Keeps what is known of files true when days are replaced or deleted. */
#pragma once

#include "store/bars/catalog.h"

/* Makes the files of a stage known, each marked as being replaced, and takes over its rejects. A
 * file that was known with just this content is so no longer, unless it gave other symbols. Returns
 * what was added to their ids.
 */
int64_t provenance_begin_replacing(struct sql *sql, struct sql *stage);
void provenance_copy_spans(struct sql *sql, struct sql *stage, int64_t staged_symbol,
                           int64_t symbol, int64_t shift);
void provenance_end_replacing(struct sql *sql, struct sql *stage, int64_t shift);

/* A symbol's trading days in [first_date, last_date]. */
struct symbol_days {
    const struct listing *listing;
    struct text symbol;
    int32_t first_date, last_date;
};

/* Both mark the files that fed those days. The sources of a replacement itself are those with ids
 * in (shift, last_id]. */
void provenance_note_deletion(struct sql *sql, const struct symbol_days *days);
void provenance_note_replacement(struct sql *sql, const struct symbol_days *days, int64_t shift,
                                 int64_t last_id);

/* Whether what a file gave for all of those days is gone. */
bool provenance_has_lost(struct sql *sql, int64_t source_id, struct text symbol, int32_t first_date,
                         int32_t last_date);
