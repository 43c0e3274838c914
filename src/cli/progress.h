/* An import's progress and remaining time, as one line on a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t total_bytes; /* INT64_MAX if it is not known. */
    int64_t started_ns;  /* By the steady clock. */
    bool shown;
};

/* Does nothing in the first second, or if standard error is not a terminal. */
void progress_show(struct progress *progress, int64_t done_bytes);

/* Call it before printing anything else. */
void progress_clear(struct progress *progress);
