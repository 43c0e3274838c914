/* Opens a file and detects its layout and symbol. Used by `ingest`, `inspect` and `send`. */
#pragma once

#include "config/preset.h"
#include "format/detect/detect.h"
#include "ingest/archives/input.h"

struct open_spec {
    const char *name; /* For messages, and for the symbol; NULL for standard input. */
    int fd, member;
    const struct options *options;
    const struct layout_request *request;
    const struct stop *stop;
    int64_t visible_bytes; /* As in struct input_spec. */
    /* The layout of the file that had this name before a rotation. Reused if there is no header. */
    const struct layout *previous_layout;
    const struct preset_matcher *presets; /* May be NULL; it saves time over many files. */
};

enum symbol_origin {
    SYMBOL_IN_RECORDS,
    SYMBOL_GIVEN,
    SYMBOL_FROM_HEADER,
    SYMBOL_FROM_NAME,
    SYMBOL_REMEMBERED
};

struct opened_file {
    struct input_spec input_spec;
    struct input *input;
    struct detection detection;
    bool has_records;
    enum symbol_origin symbol_origin;
};

/* The caller closes `out`, also after a failure, when `out->input` may still be set. Errors and
 * warnings name any presets that match the file. */
MUST_USE bool file_open(const struct open_spec *spec, struct opened_file *out, struct error *err);
void file_close(struct opened_file *opened);

/* Strips a log rotation's suffix, as in ticks.csv.1.gz or ticks.csv-20250106. */
struct text file_unrotated_name(struct text name);

/* If the records have no symbol, takes it from the file's name. */
MUST_USE bool file_name_symbol(const struct open_spec *spec, struct opened_file *opened,
                               struct error *err);
