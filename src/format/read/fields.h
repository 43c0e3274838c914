/* Splits a line of any text format into the field for each role. One splitter per thread. */
#pragma once

#include "format/layout.h"

struct fields {
    struct text of[ROLE_COUNT]; /* Absent where the line or the layout lacks the role. */
};

struct splitter;

struct splitter *splitter_create(void);
void splitter_destroy(struct splitter *splitter);

/* The layout must stay as it is while it is in use. */
void splitter_use(struct splitter *splitter, const struct layout *layout);

/* Returns NULL, or why the line is malformed. Both results last until the next call. */
const char *splitter_split(struct splitter *splitter, struct text line, struct fields *out);
