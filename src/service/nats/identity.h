/* Whether a broker's stream is the one of its name that was seen before. Its creation time alone
 * cannot say: after a restart, an edit and a restart, nats-server reports the first restart's. */
#pragma once

#include "model/messages.h"
#include "service/nats/link.h"

enum identity {
    IDENTITY_SAME,
    IDENTITY_LIKELY,  /* The marked message is gone, and the times rule out a recreated stream. */
    IDENTITY_UNKNOWN, /* All that was read is gone, and nothing else tells. */
    IDENTITY_OTHER,
};

/* Marks a stream by its newest message. */
struct stream_mark identity_mark(const struct stream_facts *facts);

/* `facts` are the link's. `position` is a sequence that the marked stream had reached. It asks the
 * broker only if the creation time has changed. */
MUST_USE bool identity_judge(struct link *link, const struct stream_facts *facts,
                             const struct stream_mark *mark, int64_t position, enum identity *out,
                             struct error *err);
