/* A worker thread: reads a chunk, folds it, and merges whatever is next in its feed's order. */
#include "model/fingerprint.h"
#include "pipeline/aggregator.h"
#include "pipeline/internal.h"

/* A full batch keeps the writer busy for longer than the workers need to fill the next. So that it
 * does not share a core with them meanwhile, one of them rests. */
static void lend_core(struct pipeline *pipeline)
{
    if (pipeline->core_is_lent || engine_threads(pipeline->engine) == 1) {
        return;
    }
    pipeline->core_is_lent = true;
    while (pipeline->commit_is_full) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    }
    pipeline->core_is_lent = false;
}

/* NULL if there is none and `wait` is false, or the pipeline is stopping. */
static struct chunk *next_chunk(struct pipeline *pipeline, bool wait)
{
    pthread_mutex_lock(&pipeline->mutex);
    if (wait) {
        lend_core(pipeline);
    }
    while (wait && pipeline->queue_first == NULL && !pipeline->stopping) {
        pthread_cond_wait(&pipeline->work_ready, &pipeline->mutex);
    }
    struct chunk *chunk = pipeline->queue_first;
    if (chunk != NULL) {
        pipeline->queue_first = chunk->next_in_queue;
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return chunk;
}

static void load(struct chunk *chunk)
{
    const struct feed_setup *setup = chunk->setup;
    bool binary = setup->layout->format == FORMAT_F64;
    if (chunk->loaded) { /* It is here to be folded again. */
        return;
    }
    chunk->loaded = true;
    batch_clear(&chunk->batch);
    if (chunk->data == NULL) {
        chunk_take_data(chunk->feed, chunk);
        chunk->failed = !chunk_read(chunk, setup->fd, binary, &chunk->error);
        chunk->length = chunk->failed ? 0 : chunk->length;
        chunk->before = chunk->failed ? 0 : chunk->before;
    } else if (setup->source.kind == SOURCE_FILE) {
        fingerprint_add(&chunk->batch, chunk->offset, (struct text){chunk->data, chunk->length},
                        binary);
    }
    chunk->batch.end_bytes = chunk_frame(chunk, setup->position.bytes, binary);
}

static void finish(struct pipeline *pipeline, struct folder *folder, struct chunk *chunk)
{
    folder_finish(folder);
    bool has_ids = !chunk->screened && (chunk->batch.ids.count > 0 || chunk->awaits_venues);
    if (!has_ids) {
        chunk_drop_data(pipeline, chunk);
    }
    pthread_mutex_lock(&pipeline->mutex);
    chunk->folded = true;
    chunk->screened = !has_ids;
    pipeline->has_ids |= has_ids;
    feed_merge(chunk->feed);
    screen_chunks(pipeline);
    pthread_mutex_unlock(&pipeline->mutex);
}

void *worker_run(void *context)
{
    struct pipeline *pipeline = context;
    struct folder *folder = folder_create(pipeline->engine, pipeline->store);
    struct chunk *running = NULL; /* On the device, while the next is loaded. */
    for (struct chunk *chunk;
         (chunk = next_chunk(pipeline, running == NULL)) != NULL || running != NULL;) {
        if (chunk != NULL) {
            load(chunk);
        }
        if (running != NULL) {
            finish(pipeline, folder, running);
        }
        running = chunk;
        if (chunk != NULL) {
            folder_start(folder, chunk->setup, chunk);
        }
        if (chunk != NULL && !folder_works_alone(folder)) {
            finish(pipeline, folder, chunk);
            running = NULL;
        }
    }
    folder_destroy(folder);
    return NULL;
}
