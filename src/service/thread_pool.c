#include "service/thread_pool.h"

#include <stdbool.h>

#include "base/memory.h"
#include "base/thread.h"
#include "service/handles.h"

struct queue {
    struct job *first, *last;
};

struct thread_pool {
    pthread_mutex_t mutex;
    pthread_cond_t ready;
    struct queue waiting, done;
    bool closing;
    uv_async_t async;
    int thread_count;
    pthread_t threads[];
};

static void push(struct queue *queue, struct job *job)
{
    job->next = NULL;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = job;
    queue->last = job;
}

static void *run(void *context)
{
    struct thread_pool *pool = context;
    pthread_mutex_lock(&pool->mutex);
    for (struct job *job; (job = pool->waiting.first) != NULL || !pool->closing;) {
        if (job == NULL) {
            pthread_cond_wait(&pool->ready, &pool->mutex);
            continue;
        }
        pool->waiting.first = job->next;
        pthread_mutex_unlock(&pool->mutex);
        job->work(job->context);
        pthread_mutex_lock(&pool->mutex);
        push(&pool->done, job);
        uv_async_send(&pool->async);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static void on_jobs_done(uv_async_t *async)
{
    struct thread_pool *pool = async->data;
    pthread_mutex_lock(&pool->mutex);
    struct job *job = pool->done.first;
    pool->done.first = NULL;
    pthread_mutex_unlock(&pool->mutex);
    for (struct job *next; job != NULL; job = next) {
        next = job->next;
        if (job->on_done != NULL) {
            job->on_done(job->context);
        }
    }
}

struct thread_pool *thread_pool_create(uv_loop_t *loop, const char *name, int threads)
{
    struct thread_pool *pool =
        memory_new(1, sizeof *pool + (size_t)threads * sizeof *pool->threads);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->ready, NULL);
    uv_async_init(loop, &pool->async, on_jobs_done);
    pool->async.data = pool;
    while (pool->thread_count < threads) {
        pool->threads[pool->thread_count++] = thread_start(name, run, pool);
    }
    return pool;
}

void thread_pool_add(struct thread_pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->mutex);
    push(&pool->waiting, job);
    pthread_cond_signal(&pool->ready);
    pthread_mutex_unlock(&pool->mutex);
}

void thread_pool_close(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->ready);
    pthread_mutex_unlock(&pool->mutex);
    for (int i = 0; i < pool->thread_count; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    on_jobs_done(&pool->async);
    pthread_cond_destroy(&pool->ready);
    pthread_mutex_destroy(&pool->mutex);
    HANDLES_CLOSE(pool, &pool->async);
}
