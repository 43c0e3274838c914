/* Threads that do for the loop what would block it. All calls are for the loop's thread. */
#pragma once

#include <uv.h>

/* The queue is as bounded as its jobs' owners are: a connection has one job at most. */
struct job {
    void (*work)(void *context);    /* On one of the threads. */
    void (*on_done)(void *context); /* Then on the loop's. May be NULL. */
    void *context;
    struct job *next;
};

struct crew;

/* `name` has at most 15 bytes. */
struct crew *crew_create(uv_loop_t *loop, const char *name, int threads);

/* Jobs begin in order. */
void crew_add(struct crew *crew, struct job *job);

/* Waits for all jobs, and calls their `on_done`. */
void crew_close(struct crew *crew);
