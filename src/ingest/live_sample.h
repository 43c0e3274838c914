/* The start of a connection, up to its first record: what its layout is, and under which options.
 * It does no I/O, and gives the same answer however the bytes were cut into packets. */
#pragma once

#include "format/detect/detect.h"

/* Zeroed is fresh. */
struct live_sample {
    size_t tried_bytes;
    int tried_lines;
    struct error error; /* Why the lines so far give no layout. */
    bool has_records;
};

/* `bytes` is all that has come after the hello, and `ended` says that no more will. Gives
 * DETECT_NO_RECORD while more is needed, or if the connection ended without a record. */
enum detect_result live_sample_detect(struct live_sample *state,
                                      const struct layout_request *request, struct text bytes,
                                      bool ended, struct detection *out, struct error *err);
