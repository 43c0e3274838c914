/* The options with which one input is read: those that were given, and those of the one preset that
 * fits its first lines, if the given ones leave room for that. */
#pragma once

#include "config/preset.h"
#include "format/detect/outline.h"

struct reading {
    struct options options;
    struct layout_request request;
    char preset[PRESET_NAME_BYTES];  /* The one that applied by itself, or empty. */
    char fitting[PRESET_NAME_BYTES]; /* Or else those that fit, as "a, b", if there are several. */
};

/* In JSON and line protocol, any of the first lines may show the vendor. The first `tried_bytes`
 * of the sample are known not to. The caller releases `out`, also after a failure. */
MUST_USE bool reading_choose(const struct options *given, const struct layout_request *request,
                             const char *file_name, struct text sample, size_t tried_bytes,
                             struct reading *out, struct error *err);
void reading_release(struct reading *reading);

/* Adds to a refusal which preset was applied, or which could be. */
void reading_advise(const struct reading *reading, struct error *err);

/* The format of a source that begins with this line. */
enum format reading_format_of(const struct layout_request *request, struct text line);
