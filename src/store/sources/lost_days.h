/* Updates the records of known files when their days are replaced or deleted. */
#pragma once

#include "store/bars/catalog.h"

/* Copies the staged files and rejects into the database, and marks each file as being replaced. An
 * earlier import of the same content is forgotten, unless it stored other symbols. Returns the
 * offset that was added to the staged source ids. */
int64_t lost_days_begin_replacing(struct sql *sql, struct sql *stage);
void lost_days_copy_spans(struct sql *sql, struct sql *stage, int64_t staged_symbol, int64_t symbol,
                          int64_t shift);
void lost_days_end_replacing(struct sql *sql, struct sql *stage, int64_t shift);

/* A symbol's trading days in [first_date, last_date]. */
struct symbol_days {
    const struct stored_symbol *listing;
    struct text symbol;
    int32_t first_date, last_date;
};

/* Both mark the files that fed those days. The sources of a replacement itself are those with ids
 * in (shift, last_id]. */
void lost_days_note_deletion(struct sql *sql, const struct symbol_days *days);
void lost_days_note_replacement(struct sql *sql, const struct symbol_days *days, int64_t shift,
                                int64_t last_id);

/* Whether any of those days of a file has been replaced or deleted. */
bool lost_days_has_lost(struct sql *sql, int64_t source_id, struct text symbol, int32_t first_date,
                        int32_t last_date);
