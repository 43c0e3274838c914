/* Splits a line of any text format into the field for each role. One splitter per thread. */
#pragma once

#include "format/layout.h"

struct fields {
    struct text of[ROLE_COUNT]; /* Absent where the line or the layout lacks the role. */
};

/* Whether --where keeps the record. */
bool fields_are_wanted(const struct layout *layout, const struct fields *fields);

struct splitter;

struct splitter *splitter_create(void);
void splitter_destroy(struct splitter *splitter);

/* The layout must stay as it is while it is in use. */
void splitter_use(struct splitter *splitter, const struct layout *layout);

/* Gives the line's first record. Returns NULL, or why the line is malformed. Both results last
 * until the next call. */
const char *splitter_split(struct splitter *splitter, struct text line, struct fields *out);

/* Gives the next record of that line, oldest first. False if there is none. */
bool splitter_next(struct splitter *splitter, struct fields *out);

/* For a line without a price: the key of a trade's price that it has elsewhere, or NULL. */
const char *splitter_find_other_trade(struct splitter *splitter, struct text line);
