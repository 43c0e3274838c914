/* Updates the records of known files when their days are replaced or deleted. */
#pragma once

#include "store/bars/catalog.h"

/* The sources of a replacement have the ids (id_offset, last_id] in the database. */
struct staged_sources {
    int64_t id_offset, last_id;
};

/* Copies the staged files and rejects into the database, and marks each file as being replaced. An
 * earlier import of the same content is forgotten, unless it stored other symbols. */
struct staged_sources lost_days_begin_replacing(struct sql *sql, struct sql *stage);
void lost_days_end_replacing(struct sql *sql, struct staged_sources staged);

/* Marks those days as lost for the files that had ticks in them. `replacement` is NULL if the days
 * were deleted. */
void lost_days_note(struct sql *sql, const struct stored_symbol *symbol, struct date_range days,
                    const struct staged_sources *replacement);

/* Gives the symbol's lost days the dates that their times have in another market. */
void lost_days_recut(struct sql *sql, const struct stored_symbol *symbol,
                     const struct market *market);

/* Whether a file's days at those times have been replaced or deleted. */
bool lost_days_has_lost(struct sql *sql, int64_t source_id, const struct stored_symbol *symbol,
                        struct time_range times);
