/* A line on a terminal that shows how far an import has come, and how long is left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t total_bytes; /* INT64_MAX if it is not known. */
    int64_t started_ns;
    bool shown;
};

struct progress progress_begin(int64_t total_bytes);

/* Does nothing in the first second, or if standard error is no terminal. */
void progress_show(struct progress *progress, int64_t done_bytes);

/* Before anything else is printed. */
void progress_clear(struct progress *progress);
