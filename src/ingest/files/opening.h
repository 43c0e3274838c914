/* A file opened and understood: its content, its layout and its symbol. For ingest, inspect and
 * send. */
#pragma once

#include "config/options.h"
#include "format/detect/detect.h"
#include "ingest/archives/input.h"

struct opening_spec {
    const char *name; /* For messages, and for the symbol; NULL for standard input. */
    int fd, member;
    const struct options *options;
    const struct request *request;
    const struct stop *stop;
    int64_t visible_bytes; /* As in struct input_spec. */
    /* Of the file that had this name before a rotation. It goes on if no header follows. */
    const struct layout *former;
};

enum symbol_origin {
    SYMBOL_IN_RECORDS,
    SYMBOL_GIVEN,
    SYMBOL_FROM_HEADER,
    SYMBOL_FROM_NAME,
    SYMBOL_REMEMBERED
};

struct opening {
    struct input *input;
    struct detection detection;
    bool has_records;
    enum symbol_origin symbol_origin;
};

/* The caller releases `out`, also after a failure, which may leave it an input. A refusal names
 * the presets that fit, and so does a warning. */
MUST_USE bool opening_open(const struct opening_spec *spec, struct opening *out, struct error *err);
void opening_release(struct opening *opening);

/* Without what a rotation added to it, as in ticks.csv.1.gz or ticks.csv-20250106. */
struct text opening_unrotated(struct text name);

/* Gives records without a symbol the one in the file's name. */
MUST_USE bool opening_name_symbol(const struct opening_spec *spec, struct opening *opening,
                                  struct error *err);
