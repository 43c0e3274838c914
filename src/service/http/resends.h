/* Writes that were committed although their client had stopped waiting. It takes them for lost, and
 * sends them again with nothing to show that, so the same write is then answered and not stored.
 * Any thread. */
#pragma once

#include <pthread.h>

#include "base/stop.h"
#include "model/batch.h"

#define UNANSWERED_MAX 256

/* A write between resends_begin() and resends_end(). The caller sets the first two. */
struct write_attempt {
    uint64_t hash; /* Of its client's host, its parameters and its body. */
    const struct stop *stop;
    struct write_attempt *next;
};

struct resends {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    struct write_attempt *running;
    struct unanswered {
        uint64_t hash;
        int64_t until_ns; /* By the steady clock. */
        struct counts counts;
    } unanswered[UNANSWERED_MAX];
    size_t next;
};

void resends_init(struct resends *resends);
void resends_release(struct resends *resends);

/* Waits for an equal write whose client has left. True, with the counts, if one has been stored. */
bool resends_begin(struct resends *resends, struct write_attempt *attempt, struct counts *counts);

/* `stored` is NULL if nothing was. */
void resends_end(struct resends *resends, struct write_attempt *attempt,
                 const struct counts *stored);

/* Whether a client has stopped waiting for its answer, as struct stop asks. */
bool resends_client_has_left(int fd);
