/* Finds where a source resumes in its stream. A position belongs to the stream and the subject, not
 * to the source's name, so no change of the config file makes a message count twice. */
#pragma once

#include <pthread.h>

#include "service/nats/identity.h"
#include "store/known.h"
#include "store/store.h"

/* Refuses a subject that overlaps a different one that was read before, and a stream that was
 * recreated after the source of this name read it. `*out` points into `all`, which the caller
 * releases, or is NULL to read from the start of the stream. */
MUST_USE bool position_find(struct store *store, const struct source *source,
                            struct broker_link *link, const struct stream_info *info,
                            struct known_sources *all, const struct known_source **out,
                            struct error *err);

/* A stream and subject that a source is reading now. The database may not show that yet. */
struct subject_claim {
    const struct source *source;
    /* Guards `mark`. The list's mutex cannot, as it is held during broker requests. */
    pthread_mutex_t mutex;
    struct stream_mark mark;
    struct subject_claim *next;
};

/* Call it before each message is stored, so that the stream can still be identified if its creation
 * time changes. */
void claim_set_mark(struct subject_claim *claim, struct stream_mark mark);

/* Any thread. */
struct subject_claims {
    pthread_mutex_t mutex;
    struct subject_claim *first;
};

/* Refuses a subject that overlaps another claim's on the same stream. */
MUST_USE bool claims_add(struct subject_claims *claims, struct subject_claim *claim,
                         struct broker_link *link, const struct stream_info *info,
                         struct error *err);

/* Does nothing for a claim that was not added. */
void claims_remove(struct subject_claims *claims, struct subject_claim *claim);
