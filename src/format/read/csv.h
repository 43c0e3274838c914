/* Splits one line of delimited text, with the quoting of RFC 4180. */
#pragma once

#include "format/layout.h"

enum csv_fault { CSV_OK, CSV_OPEN_QUOTE, CSV_STRAY_QUOTE, CSV_TOO_MANY_FIELDS };

struct csv_row {
    struct text fields[FIELDS_MAX]; /* Trimmed and unquoted. */
    int count;
    char unquoted[LINE_MAX_BYTES]; /* Backs the fields that had doubled quotes. */
};

/* `line` has at most LINE_MAX_BYTES. */
enum csv_fault csv_split(struct text line, char delimiter, struct csv_row *row);

const char *csv_fault_text(enum csv_fault fault);
