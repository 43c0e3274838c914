/* A follower's news as server-sent events. An event's id is where to resume. */
#pragma once

#include "service/view/follower.h"

void events_write(const struct follower *follower, const struct news *news, struct buffer *out);

/* An empty one gives NO_RESUME. */
MUST_USE bool events_parse_id(struct text id, int64_t *resume_s, struct error *err);
