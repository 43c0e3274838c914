/* Rewrites a JSON document as JSON lines, a piece at a time and in bounded memory. Each element of
 * an array at the top becomes a line, and so does each object at the top. */
#pragma once

#include "base/buffer.h"

/* Begins zeroed. */
struct json_document {
    struct buffer
        line; /* So far. Of one that is too long, only enough for the reader to see that. */
    int64_t depth, lines;
    bool in_array, in_string, after_backslash, after_space;
    bool is_broken;
};

/* Whether text that begins with `start` needs rewriting: its first array or object is indented,
 * or is an array of records that does not end on a line that the reader can take. */
bool json_document_begins(struct text start);

/* Appends the lines that `text` completes. */
void json_document_push(struct json_document *document, struct text text, struct buffer *out);

/* Fails if the brackets and quotes so far do not pair up, or if it has `ended` too soon. */
MUST_USE bool json_document_check(const struct json_document *document, bool ended,
                                  struct error *err);

/* Leaves it as new. */
void json_document_release(struct json_document *document);
