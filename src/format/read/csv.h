/* Splits one line of delimited text, with the quoting of RFC 4180. */
#pragma once

#include "format/layout.h"

struct csv_row {
    struct text fields[FIELDS_MAX]; /* Trimmed and unquoted. */
    int count;
    char unquoted[LINE_MAX_BYTES]; /* Backs the fields that had doubled quotes. */
};

/* `line` has at most LINE_MAX_BYTES. Returns NULL, or why it is malformed. */
const char *csv_split(struct text line, char delimiter, struct csv_row *row);

/* One field, untrimmed, without splitting the rest. Absent if the line is too short for it, or has
 * a quote before the field's end. */
struct text csv_plain_field(struct text line, char delimiter, int column);
