/* Turns the line breaks within quoted strings into spaces, so that each record is one line. Lines
 * are joined only if they make a well-formed record, so a stray quote costs just its own line. */
#pragma once

#include "format/layout.h"

struct joined_lines {
    size_t records;       /* That had a break. */
    size_t settled_bytes; /* The rest must be given again, in front of what follows. */
};

/* Rewrites CSV or line protocol in place. `data` begins at a line's start; `is_last` says that
 * nothing follows it. */
struct joined_lines lines_join(enum format format, char delimiter, char *data, size_t length,
                               bool is_last);
