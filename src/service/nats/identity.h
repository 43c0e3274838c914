/* Decides whether a stream is the same one that was seen before under its name. The creation time
 * alone is not enough: after a restart, an edit of the stream and another restart, nats-server
 * reports the time of the first restart. */
#pragma once

#include "model/messages.h"
#include "service/nats/link.h"

enum stream_identity {
    IDENTITY_SAME,
    IDENTITY_LIKELY,  /* The marked message is gone, and the times rule out a recreated stream. */
    IDENTITY_UNKNOWN, /* Every message that was read is gone, and the times do not decide. */
    IDENTITY_OTHER,
};

/* Marks a stream by its newest message. */
struct stream_mark identity_mark(const struct stream_info *info);

/* `info` describes the link's stream. `position` is a sequence that the marked stream had reached.
 * It queries the broker only if the creation time has changed. */
MUST_USE bool identity_compare(struct broker_link *link, const struct stream_info *info,
                               const struct stream_mark *mark, int64_t position,
                               enum stream_identity *out, struct error *err);
