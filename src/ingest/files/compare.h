/* Compares an open file with the fingerprint of one that was imported before. */
#pragma once

#include "ingest/files/open.h"
#include "store/known.h"

struct file_comparison {
    enum fingerprint_match match; /* MATCH_PRESUMED only if the original file is gone. */
    bool is_longer;               /* It continues past the end of the known file. */
    int64_t shared_bytes;         /* A lower bound. */
    bool shares_a_tick;           /* The shared part is more than headers and empty rows. */
};

/* With `trusts_start`, a match of the known file's last block is enough. Afterwards the input's
 * position is undefined. */
MUST_USE bool file_compare(struct opened_file *opened, const struct known_source *known,
                           bool trusts_start, const char *db_path, struct file_comparison *out,
                           struct error *err);
