/* A request's body in memory, within a limit of its own and one that all bodies share. */
#pragma once

#include <stdatomic.h>

#include "base/transcoder.h"

struct body {
    struct buffer bytes;
    size_t max_bytes;
    atomic_size_t *all_bytes; /* Of all bodies. */
    bool too_large;           /* Why a call failed with ERROR_INPUT, if it is set. */
};

/* ERROR_RESOURCE means that other bodies have taken the room. */
MUST_USE bool body_append(struct body *body, struct text bytes, struct error *err);

/* Whether a body of that size would be within its own limit. */
MUST_USE bool body_expect(struct body *body, uint64_t bytes, struct error *err);

/* Replaces the bytes with those that `rewrite` appends to `out`, under the same limits. */
MUST_USE bool body_rewrite(struct body *body,
                           bool (*rewrite)(struct text in, struct body *out, void *context,
                                           struct error *err),
                           void *context, struct error *err);

MUST_USE bool body_gunzip(struct body *body, struct error *err);

MUST_USE bool body_transcode(struct body *body, struct transcoder *transcoder, struct error *err);

void body_release(struct body *body);
