#include "service/nats/identity.h"

struct stream_mark identity_mark(const struct stream_info *facts)
{
    return (struct stream_mark){facts->created_ns, facts->last_ns,
                                facts->last_ns == 0 ? 0 : facts->last_sequence, facts->last_ns};
}

/* A recreated stream's creation time is later than the old stream was last seen, and earlier than
 * its own messages. If either does not hold, it is likely the same stream. */
static enum stream_identity compare_by_times(const struct stream_info *facts,
                                             const struct stream_mark *mark, int64_t position)
{
    if (facts->last_sequence < position) {
        return IDENTITY_OTHER;
    }
    int64_t oldest_ns = facts->first_ns != 0 ? facts->first_ns : facts->last_ns;
    bool all_is_gone = facts->first_sequence > (mark->sequence != 0 ? mark->sequence : position);
    bool creation_moved = oldest_ns != 0 && oldest_ns < facts->created_ns;
    if (facts->created_ns > mark->created_ns &&
        (facts->created_ns <= mark->seen_ns ||
         (creation_moved && (all_is_gone || oldest_ns <= mark->seen_ns + SEQUENCES_SLACK_NS)))) {
        return IDENTITY_LIKELY;
    }
    return all_is_gone ? IDENTITY_UNKNOWN : IDENTITY_OTHER;
}

bool identity_compare(struct broker_link *link, const struct stream_info *facts,
                      const struct stream_mark *mark, int64_t position, enum stream_identity *out,
                      struct error *err)
{
    int64_t time_ns;
    if (facts->created_ns == mark->created_ns) {
        *out = IDENTITY_SAME;
        return true;
    }
    if (!link_find_time(link, facts, mark->sequence, &time_ns, err)) {
        return false;
    }
    *out = time_ns == 0               ? compare_by_times(facts, mark, position)
           : time_ns == mark->time_ns ? IDENTITY_SAME
                                      : IDENTITY_OTHER;
    return true;
}
