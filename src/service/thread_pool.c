#include "service/thread_pool.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"

struct queue {
    struct job *first, *last;
};

struct crew {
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
    struct crew *crew = context;
    pthread_mutex_lock(&crew->mutex);
    for (struct job *job; (job = crew->waiting.first) != NULL || !crew->closing;) {
        if (job == NULL) {
            pthread_cond_wait(&crew->ready, &crew->mutex);
            continue;
        }
        crew->waiting.first = job->next;
        pthread_mutex_unlock(&crew->mutex);
        job->work(job->context);
        pthread_mutex_lock(&crew->mutex);
        push(&crew->done, job);
        uv_async_send(&crew->async);
    }
    pthread_mutex_unlock(&crew->mutex);
    return NULL;
}

static void on_jobs_done(uv_async_t *async)
{
    struct crew *crew = async->data;
    pthread_mutex_lock(&crew->mutex);
    struct job *job = crew->done.first;
    crew->done.first = NULL;
    pthread_mutex_unlock(&crew->mutex);
    for (struct job *next; job != NULL; job = next) {
        next = job->next;
        if (job->on_done != NULL) {
            job->on_done(job->context);
        }
    }
}

struct crew *crew_create(uv_loop_t *loop, const char *name, int threads)
{
    struct crew *crew = memory_new(1, sizeof *crew + (size_t)threads * sizeof *crew->threads);
    pthread_mutex_init(&crew->mutex, NULL);
    pthread_cond_init(&crew->ready, NULL);
    uv_async_init(loop, &crew->async, on_jobs_done);
    crew->async.data = crew;
    while (crew->thread_count < threads) {
        crew->threads[crew->thread_count++] = thread_start(name, run, crew);
    }
    return crew;
}

void crew_add(struct crew *crew, struct job *job)
{
    pthread_mutex_lock(&crew->mutex);
    push(&crew->waiting, job);
    pthread_cond_signal(&crew->ready);
    pthread_mutex_unlock(&crew->mutex);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void crew_close(struct crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    crew->closing = true;
    pthread_cond_broadcast(&crew->ready);
    pthread_mutex_unlock(&crew->mutex);
    for (int i = 0; i < crew->thread_count; i++) {
        pthread_join(crew->threads[i], NULL);
    }
    on_jobs_done(&crew->async);
    pthread_cond_destroy(&crew->ready);
    pthread_mutex_destroy(&crew->mutex);
    uv_close((uv_handle_t *)&crew->async, on_closed);
}
