/* Rows as CSV lines or JSON objects, and the columns of the views of bars as such a row. */
#pragma once

#include "base/json.h"
#include "model/row.h"

/* A NULL text, and a real that is not finite, are written as null. */
struct column {
    const char *name;
    enum { COLUMN_TEXT, COLUMN_INTEGER, COLUMN_REAL } kind;
    const char *text;
    int64_t integer;
    double real;
};

/* "2025-01-06T14:30:00Z" */
struct date_text columns_time(int64_t time_s);

/* One field. An apostrophe keeps a spreadsheet from running it as a formula, and --unescape can
 * take that off again if it is in quotes. */
void columns_write_csv_text(struct text text, bool quotes_apostrophe, struct buffer *out);

/* JSON if that is set, else CSV. */
struct columns_sink {
    yajl_gen json;
    struct buffer *csv;
    bool names; /* The CSV's header, in place of the values. */
};

void columns_write(const struct column *columns, size_t count, struct columns_sink sink);

struct bar_label {
    const char *symbol;
    struct interval interval;
    const char *state; /* One more column, unless it is NULL. */
};

void columns_write_bar(struct bar_label label, const struct row *row, struct columns_sink sink);
