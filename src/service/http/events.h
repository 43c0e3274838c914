/* Formats a follower's changes as server-sent events. An event's id is the time to resume from. */
#pragma once

#include "service/view/follower.h"

void events_write(const struct follower *follower, const struct bar_changes *result,
                  struct buffer *out);

/* An empty id gives NO_RESUME. */
MUST_USE bool events_parse_id(struct text id, int64_t *resume_s, struct error *err);
