/* Runs blocking work off the loop's thread. All calls are for the loop's thread. */
#pragma once

#include <uv.h>

/* Each job is embedded in its owner, such as a request, so the limit on owners bounds the queue. */
struct job {
    void (*work)(void *context);    /* On one of the threads. */
    void (*on_done)(void *context); /* Then on the loop's. May be NULL. */
    void *context;
    struct job *next;
};

struct thread_pool;

/* `name` has at most 15 bytes. */
struct thread_pool *thread_pool_create(uv_loop_t *loop, const char *name, int threads);

/* Jobs begin in order. */
void thread_pool_add(struct thread_pool *pool, struct job *job);

/* Waits for all jobs, and calls their `on_done`. */
void thread_pool_close(struct thread_pool *pool);
