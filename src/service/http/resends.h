/* Remembers writes that were committed after their client had timed out. The client assumes that
 * such a write was lost, and sends an identical one, which must be acknowledged without being
 * stored again. Any thread. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/stop.h"
#include "model/batch.h"

#define UNANSWERED_MAX 256

/* A write between resends_begin() and resends_end(). The caller sets the first two. */
struct write_attempt {
    uint64_t hash; /* Of its client's host, its parameters and its body. */
    const struct stop *stop;
    LIST_ENTRY(write_attempt) link;
};

struct resends {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    LIST_HEAD(, write_attempt) running;
    struct unanswered_request {
        uint64_t hash;
        int64_t until_ns; /* By the steady clock. */
        struct counts counts;
    } unanswered[UNANSWERED_MAX];
    size_t next;
};

#define RESENDS_INITIALIZER ((struct resends){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Waits for any identical write whose client has left. Returns true, with the counts, if one was
 * stored. */
bool resends_begin(struct resends *resends, struct write_attempt *attempt, struct counts *counts);

/* `stored` is NULL if nothing was stored. */
void resends_end(struct resends *resends, struct write_attempt *attempt,
                 const struct counts *stored);

/* Whether a client has stopped waiting for its response. For `has_left` in struct stop. */
bool resends_client_has_left(int fd);
