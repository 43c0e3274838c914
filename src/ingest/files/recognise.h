/* Decides, by its content, whether a file is new, known, grown or a changed copy of a known one. */
#pragma once

#include "ingest/files/open.h"
#include "pipeline/pipeline.h"
#include "store/known.h"

struct watched_state {
    const char *origin;
    int64_t visible_bytes;                /* As in struct input_spec. */
    int64_t source_id;                    /* Its source id at the last scan, or 0. */
    bool compares_all;                    /* Compare all of that source, not only its last block. */
    const struct layout *previous_layout; /* As in struct open_spec. */
};

/* What the files of one command share. */
struct file_settings {
    struct pipeline *pipeline;
    const struct options *options;
    const struct layout_request *request;
    const struct rules *rules;
    const char *reading; /* settings_describe_reading() */
    const struct stop *stop;
    const struct watched_state *watched; /* NULL unless the file is in a watched folder. */
    struct store *replaced; /* For --replace, the real store; the pipeline's is a scratch one. */
    const struct rules *daemon_rules; /* These two are as in struct source. */
    bool daemon_is_running;
};

enum file_novelty {
    FILE_NEW,
    FILE_CONTINUES, /* It grew, or its import was cut short. */
    FILE_KNOWN,
    FILE_PREFIX, /* It is the start of a known file. */
};

struct recognition {
    enum file_novelty novelty;
    struct known_sources candidates;
    const struct known_source *match; /* One of `candidates`, or NULL for a new file. */
    bool is_the_same_file;            /* False if only the content is the same. */
    bool has_read;                    /* The input was read, so seek before using it. */
    struct buffer warnings;           /* A line each. */
};

/* A hash of the first record and any given symbol; never 0. Only files with the same key are
 * compared. */
uint64_t recognise_key(const struct opened_file *opened);

/* Fails, with advice, if the file conflicts with a known one. The caller releases `candidates` and
 * `warnings`. */
MUST_USE bool recognise_file(const struct file_settings *settings, const char *name,
                             struct opened_file *opened, struct recognition *out,
                             struct error *err);

/* For --replace: if the file is a copy of a known one, gives it that file's symbol. */
MUST_USE bool recognise_symbol(struct store *store, struct opened_file *opened,
                               struct recognition *recognition, struct error *err);
