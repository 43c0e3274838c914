/* Keeps what is known of files true when days are replaced or deleted. */
#pragma once

#include "store/catalog.h"

/* Makes the files of a stage known, each marked as being replaced, and takes over its rejects. A
 * file that was known with just this content is so no longer, unless it gave other symbols. Returns
 * what was added to their ids.
 */
int64_t provenance_begin_replacing(struct sql *sql, struct sql *stage);
void provenance_copy_spans(struct sql *sql, struct sql *stage, int64_t staged_symbol,
                           int64_t symbol, int64_t shift);
void provenance_end_replacing(struct sql *sql, struct sql *stage, int64_t shift);

/* Marks the files that fed those days, and unmarks them once the days have been replaced. */
void provenance_note_deletion(struct sql *sql, const struct listing *listing, struct text symbol,
                              int32_t first_date, int32_t last_date);
void provenance_fill_voids(struct sql *sql, struct text symbol, int32_t first_date,
                           int32_t last_date);

/* Fails if the file's replacement was cut short. Appends a line for each symbol with deleted days.
 */
MUST_USE bool provenance_check(struct sql *sql, int64_t source_id, struct buffer *warnings,
                               struct error *err);
