#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "pipeline/internal.h"

#define BUFFERED_CHUNKS_MAX 4 /* For a source that one thread fills, such as an archive. */

static bool is_live(const struct feed *feed)
{
    return feed->started && source_is_live(&feed->setup.source);
}

static bool key_is_taken(const struct pipeline *pipeline, uint64_t key)
{
    for (const struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (feed->key == key && !feed->state.ended) {
            return true;
        }
    }
    return false;
}

struct feed *feed_create(struct pipeline *pipeline, const void *group, uint64_t key)
{
    struct feed *feed = memory_new(1, sizeof *feed);
    feed->pipeline = pipeline;
    feed->group = group;
    feed->key = key;
    feed->summary.first_date = INT32_MAX;
    feed->summary.last_date = INT32_MIN;
    pthread_mutex_lock(&pipeline->mutex);
    while (key != 0 && key_is_taken(pipeline, key)) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    }
    struct feed **link = &pipeline->feeds;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    *link = feed;
    pthread_mutex_unlock(&pipeline->mutex);
    return feed;
}

void feed_start(struct feed *feed, const struct feed_setup *setup)
{
    pthread_mutex_lock(&feed->pipeline->mutex);
    feed->setup = *setup;
    feed->state.position = setup->position;
    feed->started = true;
    struct stats *stats = &feed->pipeline->stats;
    feed->tally = stats_tally(stats, setup->origin == NULL ? "ingest" : setup->origin,
                              setup->source.kind == SOURCE_STREAM ? setup->source.name : NULL);
    stats->tallies[feed->tally].feeds++;
    pthread_mutex_unlock(&feed->pipeline->mutex);
}

void feed_notify(struct feed *feed)
{
    if (feed->doomed && !feed->state.ended && feed->first == NULL && !feed->merging &&
        !feed->writing) {
        feed_forget_pending(feed);
        ids_release(&feed->claims);
        feed->summary.error = feed->cause;
        feed->state.ended = feed->state.failed = true;
        pthread_cond_signal(&feed->pipeline->commit_ready); /* The next of its group may go. */
    }
    pthread_cond_broadcast(&feed->pipeline->changed);
    if (feed->setup.on_change != NULL) {
        feed->setup.on_change(feed->setup.context);
    }
}

void feed_doom(struct feed *feed, const struct error *cause)
{
    if (!feed->doomed && !feed->state.ended) {
        feed->doomed = true;
        feed->cause = *cause;
        feed_merge(feed);
        feed_notify(feed);
    }
}

void feed_fail(struct feed *feed, const struct error *cause)
{
    pthread_mutex_lock(&feed->pipeline->mutex);
    feed_doom(feed, cause);
    pthread_mutex_unlock(&feed->pipeline->mutex);
}

void feed_wait(struct feed *feed)
{
    pthread_mutex_lock(&feed->pipeline->mutex);
    while (!feed->state.ended) {
        pthread_cond_wait(&feed->pipeline->changed, &feed->pipeline->mutex);
    }
    pthread_mutex_unlock(&feed->pipeline->mutex);
}

void feed_close(struct feed *feed)
{
    if (feed == NULL) {
        return;
    }
    struct pipeline *pipeline = feed->pipeline;
    feed_fail(feed, &(struct error){ERROR_INPUT, "closed"});
    feed_wait(feed);
    pthread_mutex_lock(&pipeline->mutex);
    struct feed **link = &pipeline->feeds;
    while (*link != feed) {
        link = &(*link)->next;
    }
    *link = feed->next;
    pipeline->starved_feeds -= feed->starved;
    if (feed->started) {
        pipeline->stats.tallies[feed->tally].feeds--;
    }
    pthread_mutex_unlock(&pipeline->mutex);
    store_release_venues(pipeline->store, feed->setup.layout);
    ids_release(&feed->claims);
    batch_release(&feed->pending);
    batch_release(&feed->taken);
    kept_texts_release(&feed->pending_texts);
    free(feed->delivery.rejects.items);
    symbols_release(&feed->summary.symbols);
    notices_truncate(&feed->summary.notices, 0);
    free(feed);
}

size_t feed_chunk_bytes(const struct feed *feed)
{
    size_t bytes = engine_chunk_bytes(feed->pipeline->engine);
    return is_live(feed) ? MIN(bytes, LIVE_CHUNK_BYTES) : bytes;
}

/* Each chunk pays for each of its symbols, so with thousands of them larger chunks are faster. */
size_t feed_range_bytes(const struct feed *feed)
{
    bool widens = feed->wide && engine_allows_any_chunk(feed->pipeline->engine);
    return widens ? WIDE_CHUNK_BYTES : feed_chunk_bytes(feed);
}

void chunk_take_data(struct feed *feed, struct chunk *chunk)
{
    size_t bytes =
        chunk->length > feed_chunk_bytes(feed) ? WIDE_CHUNK_BYTES : feed_chunk_bytes(feed);
    char *buffer = pool_take(engine_pool(feed->pipeline->engine), MEMORY_PINNED,
                             chunk_buffer_bytes(bytes), NULL);
    chunk->data = buffer + HEADROOM_BYTES;
}

void chunk_drop_data(struct pipeline *pipeline, struct chunk *chunk)
{
    if (chunk->data != NULL) {
        pool_give(engine_pool(pipeline->engine), chunk->data - HEADROOM_BYTES);
        chunk->data = NULL;
    }
}

static bool has_room(const struct feed *feed, enum take_mode mode)
{
    int window = engine_window(feed->pipeline->engine);
    if (mode == TAKE_IF_FREE) {
        /* The second half is kept for feeds that have none, so that a flood starves no one. */
        int shared = feed->pipeline->settings.live_chunks_max / (feed->chunks == 0 ? 1 : 2);
        return feed->chunks < window && feed->pipeline->live_chunks < shared;
    }
    return mode == TAKE_ANYWAY ||
           feed->chunks < (mode == TAKE_RANGE ? window : MIN(window, BUFFERED_CHUNKS_MAX));
}

struct chunk *feed_take(struct feed *feed, enum take_mode mode)
{
    struct pipeline *pipeline = feed->pipeline;
    struct chunk *chunk = NULL;
    pthread_mutex_lock(&pipeline->mutex);
    while (mode != TAKE_IF_FREE && !feed->doomed && !has_room(feed, mode)) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    }
    if (!feed->doomed && has_room(feed, mode)) {
        chunk = pipeline->spare != NULL ? pipeline->spare : memory_new(1, sizeof *chunk);
        pipeline->spare = chunk->next_in_queue;
        *chunk = (struct chunk){.setup = &feed->setup, .feed = feed, .batch = chunk->batch};
        feed->chunks++;
        pipeline->live_chunks += is_live(feed);
    } else if (!feed->starved) {
        feed->starved = true;
        pipeline->starved_feeds++;
    }
    pthread_mutex_unlock(&pipeline->mutex);
    if (chunk != NULL && mode != TAKE_RANGE) {
        chunk_take_data(feed, chunk);
    }
    return chunk;
}

static void recycle(struct feed *feed, struct chunk *chunk)
{
    struct pipeline *pipeline = feed->pipeline;
    batch_release(&chunk->notes);
    kept_text_release(&chunk->kept);
    ids_release(&chunk->earlier_venues);
    chunk->next_in_queue = pipeline->spare;
    pipeline->spare = chunk;
    feed->chunks--;
    pipeline->live_chunks -= is_live(feed);
    pthread_cond_broadcast(&pipeline->changed);
    for (struct feed *other = pipeline->feeds; pipeline->starved_feeds > 0 && other != NULL;
         other = other->next) {
        if (other->starved && has_room(other, TAKE_IF_FREE)) {
            other->starved = false;
            pipeline->starved_feeds--;
            feed_notify(other);
        }
    }
}

void feed_give_back(struct feed *feed, struct chunk *chunk)
{
    chunk_drop_data(feed->pipeline, chunk);
    pthread_mutex_lock(&feed->pipeline->mutex);
    recycle(feed, chunk);
    pthread_mutex_unlock(&feed->pipeline->mutex);
}

void pipeline_enqueue(struct pipeline *pipeline, struct chunk *chunk)
{
    chunk->next_in_queue = NULL;
    *(pipeline->queue_first == NULL ? &pipeline->queue_first
                                    : &pipeline->queue_last->next_in_queue) = chunk;
    pipeline->queue_last = chunk;
    pthread_cond_signal(&pipeline->work_ready);
}

static int64_t lower_limit(int64_t common, int64_t own)
{
    return own > 0 ? MIN(common, own) : common;
}

void feed_submit(struct feed *feed, struct chunk *chunk)
{
    struct pipeline *pipeline = feed->pipeline;
    chunk->now_ns = clock_wall_ns();
    pthread_mutex_lock(&pipeline->mutex);
    if (feed->doomed) {
        pthread_mutex_unlock(&pipeline->mutex);
        feed_give_back(feed, chunk);
        return;
    }
    chunk->view = pipeline->view;
    chunk->line_max_bytes = (size_t)lower_limit((int64_t)pipeline->settings.line_max_bytes,
                                                (int64_t)feed->setup.line_max_bytes);
    chunk->first_rank = pipeline->next_rank;
    /* A rank for each byte that its records can have: 2^63 of them last for centuries. */
    pipeline->next_rank +=
        (int64_t)(chunk->length + (chunk->data == NULL ? LOOK_BACK_BYTES : chunk->before)) + 1;
    *(feed->first == NULL ? &feed->first : &feed->last->next_in_feed) = chunk;
    feed->last = chunk;
    feed->submitted++;
    pipeline_enqueue(pipeline, chunk);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool feed_has_turn(const struct feed *feed)
{
    for (const struct feed *other = feed->pipeline->feeds; other != feed; other = other->next) {
        if (other->group == feed->group && !other->state.ended) {
            return false;
        }
    }
    return true;
}

bool feed_has_all_its_bars(const struct feed *feed)
{
    size_t bars = feed_shares_commits(feed) ? feed->pipeline->live_bars : feed->pending_bars;
    return bars >=
           (size_t)lower_limit(feed->pipeline->settings.commit_bars, feed->setup.commit_bars);
}

bool feed_is_full(const struct feed *feed)
{
    /* One commit's text is kept while the next gathers. */
    size_t text_max_bytes = (size_t)feed->pipeline->settings.live_chunks_max * LIVE_CHUNK_BYTES / 2;
    return feed_has_all_its_bars(feed) ||
           (feed_shares_commits(feed) && feed->pipeline->live_text_bytes >= text_max_bytes);
}

void feed_forget_pending(struct feed *feed)
{
    feed->pipeline->live_bars -= feed_shares_commits(feed) ? feed->pending_bars : 0;
    feed->pipeline->live_text_bytes -= feed->pending_text_bytes;
    feed->pending_bars = feed->pending_text_bytes = 0;
    feed->has_pending = feed->urgent = false;
}

static void merge_chunk(struct feed *feed, struct chunk *chunk)
{
    struct pipeline *pipeline = feed->pipeline;
    feed->merging = true;
    pthread_mutex_unlock(&pipeline->mutex);
    kept_texts_add(&feed->pending_texts, &chunk->kept, feed->pending.lines);
    batch_merge(&feed->pending, &chunk->batch);
    batch_merge(&feed->pending, &chunk->notes);
    pthread_mutex_lock(&pipeline->mutex);
    feed->merging = false;
    size_t bars = MAX(feed->pending.partials.count + feed->pending.ids.count, feed->pending_bars);
    pipeline->live_bars += feed_shares_commits(feed) ? bars - feed->pending_bars : 0;
    feed->pending_bars = bars;
    size_t text_bytes = feed_shares_commits(feed) ? feed->pending_texts.copied_bytes : 0;
    pipeline->live_text_bytes += text_bytes - feed->pending_text_bytes;
    feed->pending_text_bytes = text_bytes;
    feed->merged++;
    const struct partials *partials = &chunk->batch.partials;
    feed->wide =
        partials->symbols.count > PARTIALS_CACHED && partials->count < 2 * partials->symbols.count;
    feed->urgent |= chunk->urgent;
    feed->state.read_bytes = chunk->offset + (int64_t)chunk->length;
    if (feed->setup.whole && feed_is_full(feed) && !feed->doomed) {
        feed->doomed = true;
        error_set(&feed->cause, ERROR_INPUT,
                  "it makes more than --commit-bars %" PRId64 " bars: send it in parts",
                  pipeline->settings.commit_bars);
    }
    bool first = !feed->has_pending;
    if (first) {
        feed->has_pending = true;
        feed->pending_since_ns = clock_steady_ns();
    }
    if (first || feed->pressed || feed->wanted || feed->urgent || feed->finishing ||
        feed_is_full(feed)) {
        pthread_cond_signal(&pipeline->commit_ready);
    }
}

bool feed_can_merge(const struct feed *feed)
{
    const struct chunk *chunk = feed->first;
    return !feed->merging && chunk != NULL && chunk->folded &&
           (feed->doomed || (chunk->screened && !feed->wanted && !feed_is_full(feed)));
}

void feed_merge(struct feed *feed)
{
    while (feed_can_merge(feed)) {
        struct chunk *chunk = feed->first;
        if (chunk->failed && !feed->doomed) {
            feed->doomed = true;
            feed->cause = chunk->error;
        }
        if (!feed->doomed) {
            merge_chunk(feed, chunk);
        }
        feed->first = chunk->next_in_feed;
        chunk_drop_data(feed->pipeline, chunk);
        recycle(feed, chunk);
    }
    if (feed->doomed) {
        pthread_cond_signal(&feed->pipeline->commit_ready);
        feed_notify(feed);
    }
}

void feed_touch(struct feed *feed, const struct symbols *symbols)
{
    for (uint32_t id = 0; id < symbols->count; id++) {
        symbols_intern(&feed->pending.partials.symbols, symbols_name(symbols, id));
    }
}

void feed_finish(struct feed *feed)
{
    pthread_mutex_lock(&feed->pipeline->mutex);
    feed->finishing = true;
    pthread_cond_signal(&feed->pipeline->commit_ready);
    pthread_mutex_unlock(&feed->pipeline->mutex);
}

struct feed_state feed_state(struct feed *feed)
{
    pthread_mutex_lock(&feed->pipeline->mutex);
    struct feed_state state = feed->state;
    pthread_mutex_unlock(&feed->pipeline->mutex);
    return state;
}

struct feed_summary *feed_summary(struct feed *feed)
{
    return &feed->summary;
}
