/* Compares an open file with a known one. */
#pragma once

#include "ingest/files/open.h"
#include "store/known.h"

struct file_comparison {
    enum fingerprint_match
        match;            /* LIKE_PRESUMED only if the known file is no longer there to be read. */
    bool is_longer;       /* Past all that is known. */
    int64_t shared_bytes; /* At least. */
    bool shares_a_tick;   /* And not only a header, a greeting or empty rows. */
};

/* With `trusts_start`, only the known file's last block is compared. It leaves the input anywhere.
 */
MUST_USE bool file_compare(struct opened_file *opened, const struct known_source *known,
                           bool trusts_start, const char *db_path, struct file_comparison *out,
                           struct error *err);
