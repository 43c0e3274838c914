#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define ERASE_LINE "\r\033[K"

void progress_show(struct progress *progress, int64_t done_bytes)
{
    double elapsed_s = (double)(clock_steady_ns() - progress->started_ns) / 1e9;
    double done = (double)done_bytes;
    if (elapsed_s < 1 || done_bytes <= 0 || !isatty(STDERR_FILENO)) {
        return;
    }
    fprintf(stderr, ERASE_LINE "%.0f MB, %.0f MB/s", done / 1e6, done / 1e6 / elapsed_s);
    if (progress->total_bytes != INT64_MAX && done_bytes <= progress->total_bytes) {
        double total = (double)progress->total_bytes;
        long left_s = (long)(elapsed_s * (total - done) / done) + 1;
        fprintf(stderr, ", %.0f%%, %ld:%02ld left", 100 * done / total, left_s / 60, left_s % 60);
    }
    progress->shown = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->shown) {
        fputs(ERASE_LINE, stderr);
        progress->shown = false;
    }
}
