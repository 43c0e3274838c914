/* Splits a line of any text format into the field for each role. One splitter per thread. */
#pragma once

#include "format/layout.h"

struct fields {
    struct text of[ROLE_COUNT]; /* Absent where the line or the layout lacks the role. */
};

/* Whether --where keeps the record. */
bool fields_are_wanted(const struct layout *layout, const struct fields *fields);

/* ROLE_CANCEL or ROLE_CORRECT if the record meets that condition, or else ROLE_NONE. */
enum role fields_find_amendment(const struct layout *layout, const struct fields *fields);

/* Whether --where keeps such a record. Columns that it lacks, or that make it one, do not count. */
bool fields_want_amendment(const struct layout *layout, const struct fields *fields,
                           enum role condition);

struct splitter;

struct splitter *splitter_create(void);
void splitter_destroy(struct splitter *splitter);

/* The layout must stay as it is while it is in use. */
void splitter_use(struct splitter *splitter, const struct layout *layout);

/* Gives the line's first record. Returns NULL, or why the line is malformed. Both results last
 * until the next call. */
const char *splitter_split(struct splitter *splitter, struct text line, struct fields *out);

/* Gives the next record of that line, in the layout's order. False if there is none. */
bool splitter_next(struct splitter *splitter, struct fields *out);

/* Appends `count` of a line's records from the `first`, each as a line that reads alike. Returns
 * how many there were. */
size_t splitter_spread(struct splitter *splitter, struct text line, size_t first, size_t count,
                       struct buffer *out);

/* Splits a line, and gives the first of its ticks that --where keeps. False if there is none. */
bool splitter_find_wanted(struct splitter *splitter, struct text line, struct fields *out);

/* For a line without a price: the key of a trade's price that it has elsewhere, or NULL. */
const char *splitter_find_other_trade(struct splitter *splitter, struct text line);
