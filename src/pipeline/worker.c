/* A worker thread: takes the scheduler's tasks, and does each with the pipeline unlocked. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/fingerprint.h"
#include "pipeline/aggregator.h"
#include "pipeline/dedup/claims.h"
#include "pipeline/internal.h"
#include "pipeline/naming.h"

struct worker {
    struct pipeline *pipeline;
    struct aggregator *aggregator;
    /* A full commit keeps the writer busy for longer than the workers need to fill the next. One of
     * them rests meanwhile, so that the writer has a core to itself. */
    bool rests;
    struct chunk *on_device; /* It is folded there while the next is loaded. */
};

/* A task, and what came of it. */
struct work {
    enum task_kind kind;
    struct chunk *chunk;
    enum chunk_state next;
    bool had_claimed;
};

static struct feed *feed_of(const struct chunk *chunk)
{
    return (struct feed *)chunk->slot.feed;
}

static void load(struct chunk *chunk)
{
    const struct feed_setup *setup = chunk->setup;

    batch_clear(&chunk->batch);
    if (chunk->data == NULL) {
        chunk_take_data(feed_of(chunk), chunk);
        chunk->failed = !chunk_read(chunk, &chunk->error);
        chunk->length = chunk->failed ? 0 : chunk->length;
        chunk->before = chunk->failed ? 0 : chunk->before;
    } else if (setup->source.kind == SOURCE_FILE) {
        fingerprint_add(&chunk->batch.fingerprint, chunk->offset,
                        (struct text){chunk->data, chunk->length},
                        format_is_text(setup->layout->format));
    }
    chunk->batch.end_bytes = chunk_frame(chunk);
}

static struct work finish_fold(struct worker *worker, struct chunk *chunk)
{
    aggregator_finish(worker->aggregator);
    enum chunk_state next = chunk->ids_checked           ? CHUNK_READY
                            : chunk->awaits_venues       ? CHUNK_AWAITS_VENUES
                            : chunk->batch.ids.count > 0 ? CHUNK_AWAITS_CHECK
                                                         : CHUNK_READY;
    return (struct work){TASK_FOLD, chunk, next};
}

/* With a device, what it returns is the work before this one, or none. */
static struct work fold(struct worker *worker, struct chunk *chunk)
{
    if (chunk != NULL && !chunk->ids_checked && !chunk->awaits_venues) { /* For the first time. */
        load(chunk);
    }
    struct work done = {TASK_NONE};
    if (worker->on_device != NULL) {
        done = finish_fold(worker, worker->on_device);
    }
    worker->on_device = chunk;
    if (chunk != NULL) {
        aggregator_start(worker->aggregator, chunk->setup, chunk);
    }
    if (done.kind == TASK_NONE && chunk != NULL && !aggregator_works_alone(worker->aggregator)) {
        worker->on_device = NULL;
        done = finish_fold(worker, chunk);
    }
    return done;
}

static void merge(struct feed *feed, struct chunk *chunk)
{
    const struct partials *partials = &chunk->batch.partials;
    kept_texts_add(&feed->pending_texts, &chunk->kept, feed->pending.lines);
    batch_merge(&feed->pending, &chunk->batch);
    batch_merge(&feed->pending, &chunk->notes);
    feed->has_many_symbols =
        partials->symbols.count > PARTIALS_CACHED && partials->count < 2 * partials->symbols.count;
}

static struct work perform(struct worker *worker, struct work work)
{
    struct store *store = worker->pipeline->store;
    struct chunk *chunk = work.chunk;
    if (work.kind == TASK_DECIDE_VENUES) {
        naming_decide_venues(&(struct symbol_naming){chunk->setup->layout, store,
                                                     chunk->setup->source.rules, chunk->venue},
                             &chunk->batch.partials.symbols);
        work.next = CHUNK_QUEUED;
    } else if (work.kind == TASK_CHECK) {
        work.next = claims_check_store(store, chunk, work.had_claimed);
    } else if (work.kind != TASK_MERGE) {
        work = fold(worker, chunk);
    } else if (!chunk->failed) {
        merge(feed_of(chunk), chunk);
    }
    if (work.next == CHUNK_READY) {
        chunk_drop_data(worker->pipeline, work.chunk);
    }
    return work;
}

static void end_merge(struct pipeline *pipeline, struct chunk *chunk)
{
    struct feed *feed = feed_of(chunk);
    struct backlog backlog = {
        MAX(feed->pending.partials.count + feed->pending.ids.count, feed->slot.backlog.bars),
        feed->pending_texts.copied_bytes};
    if (chunk->failed) {
        feed_fail_locked(feed, &chunk->error);
    }
    feed->state.read_bytes = chunk->offset + (int64_t)chunk->length;
    if (!scheduler_end_merge(&pipeline->scheduler, &chunk->slot, backlog, chunk->flush,
                             clock_steady_ns())) {
        struct error cause;
        error_set(&cause, ERROR_INPUT,
                  "it makes more than --commit-bars %" PRId64 " bars: send it in parts",
                  pipeline->settings.commit_bars);
        feed_fail_locked(feed, &cause);
    }
}

/* Waits only if the device is idle. */
static struct task await_task(struct worker *worker)
{
    struct pipeline *pipeline = worker->pipeline;
    for (bool is_idle = worker->on_device == NULL;;) {
        if (is_idle && worker->rests && pipeline->scheduler.full_commit != NULL) {
            pipeline_wait(pipeline, &pipeline->changed, NEVER_NS);
            continue;
        }
        struct task task = scheduler_take_task(&pipeline->scheduler);
        if (task.kind != TASK_NONE || !is_idle || pipeline->phase == PIPELINE_STOPPING) {
            return task;
        }
        pipeline_wait(pipeline, &pipeline->work_ready, NEVER_NS);
    }
}

/* Reports what is done and takes the next task in one step, so that no other worker is woken for
 * it. */
static struct work exchange(struct worker *worker, struct work done)
{
    struct pipeline *pipeline = worker->pipeline;
    pthread_mutex_lock(&pipeline->mutex);
    if (done.kind == TASK_MERGE) {
        end_merge(pipeline, done.chunk);
    } else if (done.kind != TASK_NONE) {
        scheduler_end_task(&pipeline->scheduler, &done.chunk->slot, done.next);
    }
    struct task task = await_task(worker);
    struct work work = {task.kind, (struct chunk *)task.chunk};
    if (task.kind == TASK_CHECK) {
        work.had_claimed = claims_take_out(&task.chunk->feed->claims, work.chunk);
    }
    pipeline_unlock(pipeline);
    return work;
}

void *worker_run(void *context)
{
    struct pipeline *pipeline = context;
    struct worker worker = {pipeline, aggregator_create(pipeline->engine, pipeline->store),
                            .rests = atomic_fetch_add(&pipeline->workers_started, 1) == 1};
    struct work work = {TASK_NONE};
    while ((work = exchange(&worker, work)).kind != TASK_NONE || worker.on_device != NULL) {
        work = perform(&worker, work);
    }
    aggregator_destroy(worker.aggregator);
    return NULL;
}
