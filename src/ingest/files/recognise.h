/* Decides, by its content, whether a file is new, known, grown or a changed copy of a known one. */
#pragma once

#include "ingest/files/open.h"
#include "store/known.h"

enum file_novelty {
    FILE_NEW,
    FILE_CONTINUES, /* It grew, or its import was cut short. */
    FILE_KNOWN,
    FILE_PREFIX,

};

struct recognition {
    enum file_novelty novelty;
    struct known_sources candidates;
    const struct known_source *match; /* Among them, unless the file is new. */
    bool is_the_same_file;            /* And not only the same content under another name. */
    bool has_read;                    /* So the input may be anywhere. */
    struct buffer warnings;           /* A line each. */
};

/* Files with the same key are compared. Never 0. */
uint64_t recognise_key(const struct opened_file *opened);

struct recognition_settings {
    struct store *store;

    const char *options; /* settings_describe_reading() */
    bool add;
    enum dedup dedup;
    const char *name;
    bool is_watched;
    int64_t followed_id; /* The source that this very file was a moment ago, or 0. */
    bool trusts_start;   /* Of that source, only the last block is compared. */
};

/* Fails, with the ways out, for a file that is neither new nor the same. The caller releases the
 * candidates and the warnings. */
MUST_USE bool recognise_file(const struct recognition_settings *settings,
                             struct opened_file *opened, struct recognition *out,
                             struct error *err);

/* Gives a file that is to replace others the symbol of the known file that it is a copy of. */
MUST_USE bool recognise_symbol(struct store *store, struct opened_file *opened,
                               struct recognition *recognition, struct error *err);
