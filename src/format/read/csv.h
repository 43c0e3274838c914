/* Splits one line of delimited text, with the quoting of RFC 4180. */
#pragma once

#include "format/layout.h"

struct csv_row {
    struct text fields[FIELDS_MAX]; /* Trimmed and unquoted. */
    int count;
    char unquoted[LINE_MAX_BYTES]; /* Backs the fields that had doubled quotes. */
};

/* Its memory is not cleared, since most of it is never used. The caller frees it. */
struct csv_row *csv_row_create(void);

/* `line` has at most LINE_MAX_BYTES. Returns NULL, or why it is malformed. */
const char *csv_split(struct text line, char delimiter, struct csv_row *row);

/* One field, untrimmed, without splitting the rest. Absent if the line is too short for it, or has
 * a quote before the field's end. */
struct text csv_plain_field(struct text line, char delimiter, int column);

/* Whether a spreadsheet would run the text as a formula, once any leading apostrophes are gone.
 * Such text is written with one more apostrophe. csv_unescape() removes that, but only from quoted
 * fields, since a scan takes lines without quotes as they are. */
bool csv_needs_apostrophe(struct text text);
void csv_unescape(struct csv_row *row, struct text line);
