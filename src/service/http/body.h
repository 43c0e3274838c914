/* A request's body in memory, within a limit of its own and one that all bodies share. */
#pragma once

#include <stdatomic.h>

#include "base/transcoder.h"

struct body {
    struct buffer bytes;
    size_t max_bytes;
    atomic_size_t *all_bytes; /* The total size of all bodies in memory. */
    bool too_large;           /* It has exceeded `max_bytes`. */
};

/* Fails with ERROR_INPUT over its own limit, and with ERROR_RESOURCE over the shared one. */
MUST_USE bool body_append(struct body *body, struct text bytes, struct error *err);

/* Whether a body of that size would be within its own limit. */
MUST_USE bool body_expect(struct body *body, uint64_t bytes, struct error *err);

/* Moves the bytes out, so that converted ones can be appended. The caller releases the result. */
struct body body_take(struct body *body);

/* Replace the bytes with their decompressed form, or with UTF-8, under the same limits. */
MUST_USE bool body_gunzip(struct body *body, struct error *err);
MUST_USE bool body_transcode(struct body *body, struct transcoder *transcoder, struct error *err);

/* Replaces a JSON document with its lines; see json_document.h. */
MUST_USE bool body_rewrite_document(struct body *body, struct error *err);

void body_release(struct body *body);
