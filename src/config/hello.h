/* A stream's first line: "#candled stream=NAME option=value ...". In values, %XX stands for a byte.
 */
#pragma once

#include "config/options.h"

#define HELLO_WORD "#candled"
#define STREAM_NAME_MAX_BYTES 200

bool hello_is(struct text line);

/* Whether any part of the text looks like a hello's token, and so must not be shown. */
bool hello_may_hold_secret(struct text text);

/* Takes only options that say how the connection's own lines are read. */
MUST_USE bool hello_parse(struct text line, struct options *out, struct error *err);

/* Appends the line, with its newline. */
void hello_format(const struct options *options, struct buffer *out);
