/* Text in another encoding to UTF-8, through iconv, a piece at a time. */
#pragma once

#include "base/buffer.h"

struct transcoder;

#define MARK_BYTES 3

/* The encoding that a byte order mark in the first MARK_BYTES names, else `given`. NULL is UTF-8.
 */
const char *transcoder_choose(struct text start, const char *given);

MUST_USE bool transcoder_create(const char *encoding, struct transcoder **out, struct error *err);
void transcoder_destroy(struct transcoder *transcoder);

/* Appends what the bytes complete. An empty piece marks the end of the text. */
MUST_USE bool transcoder_convert(struct transcoder *transcoder, struct text piece,
                                 struct buffer *out, struct error *err);

/* Reads a small text file as UTF-8 with no byte order mark. Failures are ERROR_CONFIG. */
MUST_USE bool transcoder_read_file(const char *path, size_t max_bytes, struct buffer *out,
                                   struct error *err);
