/* Partial bars in few bytes, for a temporary file. A bar is packed against the one before it, which
 * is zeroed for the first. */
#pragma once

#include "model/fold.h"

/* Both functions may touch this many bytes. */
#define PACKED_MAX_BYTES (sizeof(uint32_t) + sizeof(struct partial))

/* Both return the end of the bytes. The second replaces the bar before, in `partial`. */
char *packed_bar_write(char *out, const struct partial *partial, const struct partial *before);
const char *packed_bar_read(const char *in, struct partial *partial);
