#include "service/nats/identity.h"

struct stream_mark identity_mark(const struct stream_info *info)
{
    return (struct stream_mark){info->created_ns, info->last_ns,
                                info->last_ns == 0 ? 0 : info->last_sequence, info->last_ns};
}

/* A recreated stream's creation time is later than the old stream was last seen, and earlier than
 * its own messages. If either does not hold, it is likely the same stream. */
static enum stream_identity compare_by_times(const struct stream_info *info,
                                             const struct stream_mark *mark, int64_t position)
{
    if (info->last_sequence < position) {
        return IDENTITY_OTHER;
    }
    int64_t oldest_ns = info->first_ns != 0 ? info->first_ns : info->last_ns;
    bool all_is_gone = info->first_sequence > (mark->sequence != 0 ? mark->sequence : position);
    bool creation_moved = oldest_ns != 0 && oldest_ns < info->created_ns;
    if (info->created_ns > mark->created_ns &&
        (info->created_ns <= mark->seen_ns ||
         (creation_moved && (all_is_gone || oldest_ns <= mark->seen_ns + SEQUENCES_SLACK_NS)))) {
        return IDENTITY_LIKELY;
    }
    return all_is_gone ? IDENTITY_UNKNOWN : IDENTITY_OTHER;
}

bool identity_compare(struct broker_link *link, const struct stream_info *info,
                      const struct stream_mark *mark, int64_t position, enum stream_identity *out,
                      struct error *err)
{
    int64_t time_ns;
    if (info->created_ns == mark->created_ns) {
        *out = IDENTITY_SAME;
        return true;
    }
    if (!link_find_time(link, info, mark->sequence, &time_ns, err)) {
        return false;
    }
    *out = time_ns == 0               ? compare_by_times(info, mark, position)
           : time_ns == mark->time_ns ? IDENTITY_SAME
                                      : IDENTITY_OTHER;
    return true;
}
