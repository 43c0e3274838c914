/* Sums up the files of one import, and decides whose reports are printed: all of a few files, but
 * of many only those that need attention. Zeroed is empty. */
#pragma once

#include "ingest/files/job.h"

enum file_outcome {
    OUTCOME_IMPORTED,
    OUTCOME_CONTINUED,
    OUTCOME_KNOWN,
    OUTCOME_EMPTY,
    OUTCOME_FAILED,
    OUTCOME_COUNT
};

struct import_totals {
    int64_t files, outcomes[OUTCOME_COUNT];
    struct counts counts;
    struct symbols symbols, routine_notices;
    int32_t first_date, last_date;    /* If there are symbols. */
    struct buffer held, held_notable; /* Reports, until it is known whether the files are many. */
};

void totals_add(struct import_totals *totals, enum file_outcome outcome,
                const struct counts *counts, const struct feed_summary *summary);

/* Whether to print a notice that needs no attention. Of many files, each text is printed once. */
bool totals_wants_notice(struct import_totals *totals, const char *text);

/* Takes the report of the file just added, and leaves in its place what is to be printed now. */
void totals_select(struct import_totals *totals, bool needs_attention, struct buffer *report);

/* Appends the reports still held and, for several files, the total. Releases `totals`. */
void totals_finish(struct import_totals *totals, struct buffer *out);
