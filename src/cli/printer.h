/* Prints one series' bars on standard output, as a table, CSV or JSON. */
#pragma once

#include "base/buffer.h"
#include "model/row.h"

enum output { OUTPUT_TABLE, OUTPUT_CSV, OUTPUT_JSON };

struct bar_printer {
    enum output output;
    const char *symbol;
    struct interval interval;
    const struct market *market;
    bool redraws; /* On a terminal, an update of the last bar overwrites its line. */
    int64_t rows, last_start_s;
    struct buffer line; /* The caller releases it. */
};

/* `state` is NULL except with --follow, where JSON is one object a line and printer_finish() is not
 * needed. Returns false once the output has failed. */
bool printer_print(struct bar_printer *printer, const struct row *row, const char *state);
void printer_finish(struct bar_printer *printer);
