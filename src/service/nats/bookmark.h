/* Where a source goes on in its stream. A position belongs to the stream and the subject, not to
 * the source's name, so no change of the config file makes a message count twice. */
#pragma once

#include <pthread.h>

#include "service/nats/identity.h"
#include "store/known.h"
#include "store/store.h"

/* Refuses a share that meets one read under another subject, and a stream that has been recreated
 * since the source of that name read it. `*out` is one of `all`, which the caller
 * releases, or NULL for the start of the stream. */
MUST_USE bool bookmark_find(struct store *store, const struct source *source, struct link *link,
                            const struct stream_facts *facts, struct known_sources *all,
                            const struct known_source **out, struct error *err);

/* A share that is being read, and may not have been committed yet. */
struct claim {
    const struct source *source;
    pthread_mutex_t mutex; /* For the mark. The list's own may be held while a broker is asked. */
    struct stream_mark mark;
    struct claim *next;
};

void claim_init(struct claim *out, const struct source *source);
void claim_release(struct claim *claim);

/* Before each message goes to the store, so that the claim outlasts a new creation time. */
void claim_set_mark(struct claim *claim, struct stream_mark mark);

/* Any thread. */
struct claims {
    pthread_mutex_t mutex;
    struct claim *first;
};

/* Refuses a share that meets another's in the link's stream. */
MUST_USE bool claims_add(struct claims *claims, struct claim *claim, struct link *link,
                         const struct stream_facts *facts, struct error *err);

/* Harmless for one that was not added. */
void claims_remove(struct claims *claims, struct claim *claim);
