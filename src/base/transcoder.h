/* A source's bytes to UTF-8, through iconv, a piece at a time. A byte order mark at the start
 * overrides the encoding that was given. */
#pragma once

#include <iconv.h>

#include "base/buffer.h"

#define MARK_BYTES 3

/* The caller sets `given`, or `state` to pass binary data through, and zeroes the rest. */
struct transcoder {
    const char *given; /* NULL for UTF-8. */
    enum { TRANSCODER_UNDECIDED, TRANSCODER_VERBATIM, TRANSCODER_CONVERTING } state;
    iconv_t converter;
    struct buffer waiting; /* An incomplete byte order mark or character. */
    struct buffer converted;
};

/* Replaces `*bytes` with the UTF-8 that is complete so far, valid until the next call. After a
 * failure, that is the text before the invalid bytes. `is_last` says that no more will come. */
MUST_USE bool transcoder_push(struct transcoder *transcoder, struct text *bytes, bool is_last,
                              struct error *err);
void transcoder_release(struct transcoder *transcoder);

/* Whether a new transcoder would change text that begins with `start`. */
bool transcoder_converts(const struct transcoder *transcoder, struct text start);

/* Whether a newline is the one byte '\n' in text that begins with `start`. */
bool transcoder_has_plain_newlines(struct text start, const char *given);

/* Reads a small text file as UTF-8 with no byte order mark. Failures are ERROR_CONFIG. */
MUST_USE bool transcoder_read_file(const char *path, size_t max_bytes, struct buffer *out,
                                   struct error *err);
