/* Prints one series' bars on standard output, as a table, CSV or JSON. */
#pragma once

#include "base/buffer.h"
#include "model/row.h"

enum output { OUTPUT_TABLE, OUTPUT_CSV, OUTPUT_JSON };

struct printer {
    enum output output;
    const char *symbol;
    struct interval interval;
    const struct market *market;
    bool redraws; /* A bar that is printed twice in a row keeps its line. For a terminal. */
    int64_t rows, last_start_s;
    struct buffer line; /* The caller releases it. */
};

/* `state` is for bars that are followed, and else NULL. Their JSON is an object a line, and they
 * need no printer_finish(). False once the output has failed. */
bool printer_print(struct printer *printer, const struct row *row, const char *state);
void printer_finish(struct printer *printer);
