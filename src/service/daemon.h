/* What the parts of a running daemon share, and how a part that brings or serves data takes its
 * place in starting, reloading and stopping. */
#pragma once

#include <uv.h>

#include "base/stop.h"
#include "service/setup.h"
#include "service/tcp/connections.h"

struct daemon {
    uv_loop_t loop;
    struct pipeline *pipeline;
    struct setup *_Atomic setup; /* The newest. Any thread. */
    struct stop stop;            /* Any thread. */
    int64_t started_ns;          /* By the wall clock. */
    struct connections *connections;
    int holds;
};

/* A daemon that is stopping runs its loop until every hold has been released. For the loop's
 * thread. */
static inline void daemon_hold(struct daemon *daemon)
{
    daemon->holds++;
}

static inline void daemon_release(struct daemon *daemon)
{
    if (--daemon->holds == 0) {
        uv_stop(&daemon->loop);
    }
}

/* All but `check` are called on the loop's thread. Any but `start` may be NULL. */
struct service {
    /* Judges options, for `serve --check`, a start and a reload. It changes nothing. */
    bool (*check)(const struct setup *setup, struct error *err);
    /* Leaves `*self` NULL if the options do not ask for it; it is then tried again at each reload.
     * The rest are called whenever `*self` was set, also after a failure. */
    bool (*start)(struct daemon *daemon, void **self, struct error *err);
    void (*reload)(void *self); /* The daemon has a new setup. */
    void (*stop)(void *self);   /* Takes no new work. It must not block. */
    /* Once all holds are released and the store is no longer waited for. It may block, and must
     * close its feeds and handles. */
    void (*destroy)(void *self);
};
