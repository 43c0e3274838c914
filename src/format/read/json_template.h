/* A fast path for the JSON lines that no scan takes. The template is the last line that yajl
 * accepted, with its values removed. Most lines of a feed match it, and their values can then be
 * extracted several times faster than by parsing. Any other line goes to yajl. A zeroed template
 * matches nothing. */
#pragma once

#include "format/read/keyed.h"

#define JSON_TEMPLATE_VALUES_MAX 64
#define JSON_TEMPLATE_BYTES 4096

struct json_template {
    bool usable;
    struct template_field {
        struct text before; /* The text since the previous value. */
        struct text key;
        bool quoted;
    } fields[JSON_TEMPLATE_VALUES_MAX];
    size_t count;
    struct text after;

    char bytes[JSON_TEMPLATE_BYTES];
    size_t used;
    struct text unread; /* The rest of the line being recorded; absent if that line is unusable. */
};

/* To record a template, call begin, add each value in order, and call end if the line was valid.
 * Pass a value that has escapes as absent text, which makes the template unusable. */
void json_template_begin(struct json_template *template, struct text line);
void json_template_add_value(struct json_template *template, struct text key, struct text value,
                             bool quoted);
void json_template_end(struct json_template *template);

/* Passes the line's values to the sink. Returns false, passing none, if the line does not match. */
bool json_template_match(const struct json_template *template, struct text line,
                         struct keyed_sink sink);
