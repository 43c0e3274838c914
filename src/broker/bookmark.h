/* Where a source goes on in its stream. A position belongs to the stream and the subject, not to
 * the source's name, so no change of the config file makes a message count twice. */
#pragma once

#include <pthread.h>

#include "store/store.h"

/* Zeroed is the start of the stream. */
struct bookmark {
    struct position position;
    int64_t sequence;
    struct buffer options, layouts; /* As they were stored. */
};

/* Refuses a share that meets one read under another subject, and a stream that has been recreated
 * since the source of that name read it. The caller releases `out`, also after a failure. */
MUST_USE bool bookmark_find(struct store *store, const struct source *source, struct bookmark *out,
                            struct error *err);
void bookmark_release(struct bookmark *bookmark);

/* The shares that are being read, and may not have been committed yet. Any thread. */
struct claims {
    pthread_mutex_t mutex;
    struct claim {
        const struct source *source;
        struct claim *next;
    } * first;
};

/* Refuses a share that meets another's. */
MUST_USE bool claims_add(struct claims *claims, struct claim *claim, struct error *err);

/* Harmless for one that was not added. */
void claims_remove(struct claims *claims, struct claim *claim);
