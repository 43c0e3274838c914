#include "service/nats/position.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/subject.h"

/* What the database has read from streams of one name. */
struct saved_positions {
    struct saved_position {
        const struct known_source *known;
        enum stream_identity identity;
    } * entries;
    size_t count;
};

/* Positions that were saved with the same creation time belong to the same stream. */
static void accept_stream(struct saved_positions *saved, int64_t created_ns)
{
    for (size_t i = 0; i < saved->count; i++) {
        if (saved->entries[i].known->messages.mark.created_ns == created_ns) {
            saved->entries[i].identity = IDENTITY_SAME;
        }
    }
}

/* IDENTITY_LIKELY is trusted only for the source's own position, because another source may read a
 * stream of the same name from another broker. */
static bool identify_streams(struct saved_positions *saved, const char *name,
                             struct broker_link *link, const struct stream_info *info,
                             struct error *err)
{
    for (size_t i = 0; i < saved->count; i++) {
        struct saved_position *entry = &saved->entries[i];
        const struct message_range *read = &entry->known->messages;
        if (!identity_compare(link, info, &read->mark, read->last_sequence, &entry->identity,
                              err)) {
            return false;
        }
    }
    for (size_t i = 0; i < saved->count; i++) {
        const struct saved_position *entry = &saved->entries[i];
        if (entry->identity == IDENTITY_SAME ||
            (entry->identity == IDENTITY_LIKELY && text_is(text_of(entry->known->name), name))) {
            accept_stream(saved, entry->known->messages.mark.created_ns);
        }
    }
    return true;
}

static const struct known_source *find_own(const struct saved_positions *saved, const char *subject)
{
    for (size_t i = 0; i < saved->count; i++) {
        const struct saved_position *entry = &saved->entries[i];
        if (entry->identity == IDENTITY_SAME && text_is(text_of(entry->known->subject), subject)) {
            return entry->known;
        }
    }
    return NULL;
}

static bool check_overlap(const struct saved_position *entry, const struct stream_subject *wanted,
                          struct error *err)
{
    struct text subject = text_of(entry->known->subject);
    return text_is(subject, wanted->subject) ||
           !subjects_overlap(subject, text_of(wanted->subject)) ||
           error_set(err, ERROR_INPUT,
                     "the subject %s overlaps %s, which this database has read. Nothing is "
                     "read, since ticks would be skipped or count twice: go back to that "
                     "subject and give others a [source] of their own, or use a new database",
                     wanted->subject, subject.data);
}

/* Checks a source that has no position against a saved one that may belong to another stream. */
static bool check_start(const struct saved_position *entry, const struct source *source,
                        const struct stream_info *info, struct error *err)
{
    const struct message_range *read = &entry->known->messages;
    if (text_is(text_of(entry->known->name), source->name)) {
        return error_set(err, ERROR_INPUT,
                         "the stream %s was recreated after this source had read it to message "
                         "%" PRId64 "%s. Nothing is read, since the new one may repeat those "
                         "ticks: to read it from its start, give the source a new name",
                         source->share.stream, read->last_sequence,
                         entry->identity == IDENTITY_UNKNOWN
                             ? ", or was edited and has dropped every message that could tell"
                             : "");
    }
    int64_t last_read = read->mark.sequence != 0 ? read->mark.sequence : read->last_sequence;
    return entry->identity != IDENTITY_LIKELY || last_read < info->first_sequence ||
           !subjects_overlap(text_of(entry->known->subject), text_of(source->share.subject)) ||
           error_set(err, ERROR_INPUT,
                     "the stream %s seems to be the one that [source %s] has read. Nothing is "
                     "read, since ticks would count twice: run that source once more under its "
                     "own name, or use a new database",
                     source->share.stream, entry->known->name);
}

bool position_find(struct store *store, const struct source *source, struct broker_link *link,
                   const struct stream_info *info, struct known_sources *all,
                   const struct known_source **out, struct error *err)
{
    bool ok = store_find_jetstream_sources(store, source->share.stream, all, err);
    struct saved_positions saved = {memory_new(all->count, sizeof *saved.entries), all->count};
    for (size_t i = 0; i < all->count; i++) {
        saved.entries[i].known = &all->items[i];
    }
    ok = ok && identify_streams(&saved, source->name, link, info, err);
    *out = ok ? find_own(&saved, source->share.subject) : NULL;
    for (size_t i = 0; ok && i < saved.count; i++) {
        const struct saved_position *entry = &saved.entries[i];
        if (entry->known->messages.first_sequence != 0) {
            ok = entry->identity == IDENTITY_SAME
                     ? check_overlap(entry, &source->share, err)
                     : *out != NULL || check_start(entry, source, info, err);
        }
    }
    free(saved.entries);
    return ok;
}

void claim_set_mark(struct subject_claim *claim, struct stream_mark mark)
{
    pthread_mutex_lock(&claim->mutex);
    claim->mark = mark;
    pthread_mutex_unlock(&claim->mutex);
}

static bool check_claim(struct subject_claim *other, const struct stream_subject *wanted,
                        struct broker_link *link, const struct stream_info *info, struct error *err)
{
    const struct stream_subject *taken = &other->source->share;
    if (strcmp(taken->stream, wanted->stream) != 0 ||
        !subjects_overlap(text_of(taken->subject), text_of(wanted->subject))) {
        return true;
    }
    pthread_mutex_lock(&other->mutex);
    struct stream_mark mark = other->mark;
    pthread_mutex_unlock(&other->mutex);
    enum stream_identity identity;
    return identity_compare(link, info, &mark, mark.sequence, &identity, err) &&
           (identity != IDENTITY_SAME ||
            error_set(err, ERROR_INPUT,
                      "the subject %s overlaps %s, which [source %s] is reading. Nothing is read "
                      "until it lets go, since ticks would count twice",
                      wanted->subject, taken->subject, other->source->name));
}

bool claims_add(struct subject_claims *claims, struct subject_claim *claim,
                struct broker_link *link, const struct stream_info *info, struct error *err)
{
    bool ok = true;
    claim_set_mark(claim, identity_mark(info));
    pthread_mutex_lock(&claims->mutex);
    for (struct subject_claim *other = claims->first; ok && other != NULL; other = other->next) {
        ok = check_claim(other, &claim->source->share, link, info, err);
    }
    if (ok) {
        claim->next = claims->first;
        claims->first = claim;
    }
    pthread_mutex_unlock(&claims->mutex);
    return ok;
}

void claims_remove(struct subject_claims *claims, struct subject_claim *claim)
{
    pthread_mutex_lock(&claims->mutex);
    for (struct subject_claim **link = &claims->first; *link != NULL; link = &(*link)->next) {
        if (*link == claim) {
            *link = claim->next;
            break;
        }
    }
    pthread_mutex_unlock(&claims->mutex);
}
