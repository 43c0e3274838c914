#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "pipeline/internal.h"

struct pipeline *pipeline_create(struct store *store, struct engine *engine,
                                 const struct pipeline_settings *settings)
{
    struct pipeline *pipeline = memory_new(1, sizeof *pipeline);
    pipeline->store = store;
    pipeline->engine = engine;
    pipeline->settings = *settings;
    pipeline->next_rank = 1;
    pipeline->calendar = calendar_create();
    store_list_series(store, calendar_add, pipeline->calendar);
    pthread_mutex_init(&pipeline->mutex, NULL);
    pthread_cond_init(&pipeline->work_ready, NULL);
    pthread_cond_init(&pipeline->commit_ready, NULL);
    pthread_cond_init(&pipeline->changed, NULL);
    pipeline->workers = memory_new((size_t)engine_threads(engine), sizeof *pipeline->workers);
    for (int i = 0; i < engine_threads(engine); i++) {
        pipeline->workers[i] = thread_start("candled-fold", worker_run, pipeline);
    }
    pipeline->writer = thread_start("candled-write", writer_run, pipeline);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (pipeline == NULL) {
        return;
    }
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->stopping = true;
    pthread_cond_broadcast(&pipeline->work_ready);
    pthread_cond_broadcast(&pipeline->commit_ready);
    pthread_mutex_unlock(&pipeline->mutex);
    for (int i = 0; i < engine_threads(pipeline->engine); i++) {
        pthread_join(pipeline->workers[i], NULL);
    }
    pthread_join(pipeline->writer, NULL);
    for (struct chunk *chunk = pipeline->spare, *next; chunk != NULL; chunk = next) {
        next = chunk->next_in_queue;
        batch_release(&chunk->batch);
        free(chunk);
    }
    pthread_cond_destroy(&pipeline->work_ready);
    pthread_cond_destroy(&pipeline->commit_ready);
    pthread_cond_destroy(&pipeline->changed);
    pthread_mutex_destroy(&pipeline->mutex);
    calendar_destroy(pipeline->calendar);
    stats_release(&pipeline->stats);
    free(pipeline->workers);
    free(pipeline);
}

struct store *pipeline_store(const struct pipeline *pipeline)
{
    return pipeline->store;
}

struct engine *pipeline_engine(const struct pipeline *pipeline)
{
    return pipeline->engine;
}

static bool old_chunks_remain(const struct pipeline *pipeline)
{
    for (const struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (!feed->state.ended && feed->committed < feed->awaited) {
            return true;
        }
    }
    return false;
}

void pipeline_adopt(struct pipeline *pipeline, const struct rules *rules)
{
    store_align_rules(pipeline->store, rules);
    pthread_mutex_lock(&pipeline->mutex);
    calendar_add_rules(pipeline->calendar, rules);
    const struct calendar_view *view = calendar_view(pipeline->calendar);
    for (struct feed *feed = pipeline->feeds; feed != NULL && view != pipeline->view;
         feed = feed->next) {
        feed->awaited = feed->submitted;
    }
    pipeline->view = view;
    while (old_chunks_remain(pipeline)) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    }
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_stop_retrying(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->impatient = true;
    pthread_cond_broadcast(&pipeline->commit_ready);
    pthread_mutex_unlock(&pipeline->mutex);
}

void pipeline_configure(struct pipeline *pipeline, const struct pipeline_settings *settings)
{
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->settings = *settings;
    pthread_cond_signal(&pipeline->commit_ready);
    pthread_mutex_unlock(&pipeline->mutex);
}

static bool run(struct pipeline *pipeline, struct errand errand)
{
    pthread_mutex_lock(&pipeline->mutex);
    struct errand **link = &pipeline->errands;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    *link = &errand;
    pthread_cond_signal(&pipeline->commit_ready);
    while (!errand.done) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return errand.ok; // NOLINT(clang-analyzer-core.StackAddressEscape): the writer has unlinked it.
}

bool pipeline_run(struct pipeline *pipeline,
                  bool (*job)(struct store *store, void *context, struct error *err), void *context,
                  struct error *err)
{
    return run(pipeline, (struct errand){NULL, job, context, err});
}

bool pipeline_run_on_ids(struct pipeline *pipeline,
                         bool (*job)(struct store *store, void *context, struct error *err),
                         void *context, struct error *err)
{
    return run(pipeline, (struct errand){NULL, job, context, err, .changes_ids = true});
}

struct pipeline_settings pipeline_settings(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    struct pipeline_settings settings = pipeline->settings;
    pthread_mutex_unlock(&pipeline->mutex);
    return settings;
}

struct stats pipeline_stats(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    struct stats stats = stats_copy(&pipeline->stats);
    int64_t now_ns = clock_steady_ns();
    for (const struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (feed_shares_commits(feed) && (feed->writing || feed->has_pending)) {
            int64_t since_ns = feed->writing ? feed->taken_since_ns : feed->pending_since_ns;
            stats.lag_ns = MAX(stats.lag_ns, now_ns - since_ns);
        }
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return stats;
}

void pipeline_expect_origin(struct pipeline *pipeline, const char *origin)
{
    pthread_mutex_lock(&pipeline->mutex);
    stats_tally(&pipeline->stats, origin, NULL);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool pipeline_is_alive(struct pipeline *pipeline, int64_t *pulse)
{
    int64_t before = *pulse;
    *pulse = store_pulse(pipeline->store);
    pthread_mutex_lock(&pipeline->mutex);
    bool idle = pipeline->writer_is_idle;
    pthread_mutex_unlock(&pipeline->mutex);
    return idle || *pulse != before;
}

struct log_gate *pipeline_log_gate(struct pipeline *pipeline)
{
    return &pipeline->log_gate;
}
