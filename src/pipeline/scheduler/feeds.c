/* The lifecycle of a feed, and the limits on its chunks and its backlog. */
#include "base/memory.h"
#include "pipeline/scheduler/internal.h"

#define BUFFERED_CHUNKS_MAX 4 /* For a source that one thread fills, such as an archive. */

void scheduler_init(struct scheduler *scheduler, const struct scheduler_limits *limits)
{
    *scheduler = (struct scheduler){.limits = *limits};
    TAILQ_INIT(&scheduler->feeds);
    TAILQ_INIT(&scheduler->chunks);
    TAILQ_INIT(&scheduler->jobs);
}

void scheduler_configure(struct scheduler *scheduler, const struct scheduler_limits *limits)
{
    scheduler->limits = *limits;
    scheduler->actions.wake_writer = true;
}

void scheduler_note_change(struct scheduler *scheduler, struct feed_slot *feed)
{
    scheduler->actions.wake_sources = true;
    if (!feed->has_changed) {
        feed->has_changed = true;
        feed->next_changed = scheduler->actions.changed;
        scheduler->actions.changed = feed;
    }
}

bool scheduler_add_feed(struct scheduler *scheduler, struct feed_slot *feed)
{
    const struct feed_slot *other;
    TAILQ_FOREACH (other, &scheduler->feeds, in_all) {
        if (feed->key != 0 && other->key == feed->key && !feed_has_ended(other)) {
            return false;
        }
    }
    TAILQ_INIT(&feed->chunks);
    TAILQ_INSERT_TAIL(&scheduler->feeds, feed, in_all);
    return true;
}

/* Files of different groups, which are different commands, together get only one file's limits. */
static void count_files(struct scheduler *scheduler)
{
    const struct feed_slot *previous = NULL;
    const struct feed_slot *feed;
    scheduler->files = 0;
    scheduler->shared_limits = scheduler->limits.full_files;
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        if (feed->mode == FEED_FILE && feed->phase != FEED_WAITING && !feed_has_ended(feed)) {
            scheduler->files++;
            scheduler->shared_limits =
                previous != NULL && previous->group != feed->group ? 1 : scheduler->shared_limits;
            previous = feed;
        }
    }
    scheduler->actions.wake_writer |=
        scheduler->files > scheduler->shared_limits; /* One may be full now. */
}

void scheduler_start_feed(struct scheduler *scheduler, struct feed_slot *feed, enum feed_mode mode,
                          size_t bars_max)
{
    assert(feed->phase == FEED_WAITING);
    feed->phase = FEED_OPEN;
    feed->mode = mode;
    feed->bars_max = bars_max;
    if (mode == FEED_FILE) {
        count_files(scheduler);
    }
}

void scheduler_finish_feed(struct scheduler *scheduler, struct feed_slot *feed)
{
    assert(feed->phase == FEED_OPEN || feed_has_failed(feed));
    if (feed->phase == FEED_OPEN) {
        feed->phase = FEED_FINISHING;
        scheduler->actions.wake_writer = true;
        scheduler->actions.wake_sources = true; /* It may be complete now. */
    }
}

void scheduler_end_feed(struct scheduler *scheduler, struct feed_slot *feed, enum feed_phase phase)
{
    feed->phase = phase;
    if (feed->mode == FEED_FILE) {
        count_files(scheduler);
    }
}

void scheduler_reap(struct scheduler *scheduler, struct feed_slot *feed)
{
    if (feed->phase == FEED_FAILING && TAILQ_EMPTY(&feed->chunks) && feed->stage == COMMIT_NONE) {
        scheduler_end_feed(scheduler, feed, FEED_FAILED);
        scheduler_set_backlog(scheduler, feed, (struct backlog){0});
        ids_release(&feed->claims);
        scheduler->actions.wake_writer = true; /* The next of its group may commit. */
        scheduler_note_change(scheduler, feed);
    }
}

static bool is_with_worker(const struct chunk_slot *chunk)
{
    return chunk->state == CHUNK_FOLDING || chunk->state == CHUNK_CHECKING ||
           chunk->state == CHUNK_FOLDING_AGAIN || chunk->state == CHUNK_MERGING;
}

bool scheduler_fail_feed(struct scheduler *scheduler, struct feed_slot *feed)
{
    if (feed_has_failed(feed) || feed_has_ended(feed)) {
        return false;
    }
    feed->phase = FEED_FAILING;
    feed->stage = feed->stage == COMMIT_CHOSEN ? COMMIT_NONE : feed->stage;
    for (struct chunk_slot *chunk = TAILQ_FIRST(&feed->chunks), *next; chunk != NULL;
         chunk = next) {
        next = TAILQ_NEXT(chunk, in_feed);
        if (!is_with_worker(chunk)) {
            scheduler_release_chunk(scheduler, chunk);
        }
    }
    scheduler->actions.wake_writer = true;
    scheduler_note_change(scheduler, feed);
    scheduler_reap(scheduler, feed);
    return true;
}

void scheduler_remove_feed(struct scheduler *scheduler, struct feed_slot *feed)
{
    assert(feed_has_ended(feed) && feed->chunk_count == 0 && !feed->has_changed);
    TAILQ_REMOVE(&scheduler->feeds, feed, in_all);
    scheduler->starved_feeds -= feed->is_starved;
}

bool scheduler_has_turn(const struct scheduler *scheduler, const struct feed_slot *feed)
{
    const struct feed_slot *other = TAILQ_FIRST(&scheduler->feeds);
    while (other != feed && (other->group != feed->group || feed_has_ended(other))) {
        other = TAILQ_NEXT(other, in_all);
    }
    return other == feed;
}

static bool has_room(const struct scheduler *scheduler, const struct feed_slot *feed,
                     enum take_mode mode)
{
    int window = scheduler->limits.feed_chunks;
    if (mode == TAKE_IF_FREE) {
        /* Half of the chunks are reserved for feeds that have none, so a busy feed starves no
         * other. */
        int shared = scheduler->limits.live_chunks / (feed->chunk_count == 0 ? 1 : 2);
        return feed->chunk_count < window && scheduler->live_chunks < shared;
    }
    window = mode == TAKE_RANGE ? window : MIN(window, BUFFERED_CHUNKS_MAX);
    window =
        feed->mode == FEED_FILE ? (int)scheduler_file_share(scheduler, (size_t)window) : window;
    return mode == TAKE_ANYWAY || feed->chunk_count < window;
}

bool scheduler_take_chunk(struct scheduler *scheduler, struct feed_slot *feed, enum take_mode mode)
{
    assert(feed->phase == FEED_OPEN || feed_has_failed(feed));
    if (feed->phase == FEED_OPEN && has_room(scheduler, feed, mode)) {
        feed->chunk_count++;
        scheduler->live_chunks += feed->mode != FEED_FILE;
        return true;
    }
    if (mode == TAKE_IF_FREE && !feed->is_starved) {
        feed->is_starved = true;
        scheduler->starved_feeds++;
    }
    return false;
}

void scheduler_submit(struct scheduler *scheduler, struct chunk_slot *chunk)
{
    struct feed_slot *feed = chunk->feed;
    if (feed_has_failed(feed)) {
        scheduler_return_chunk(scheduler, chunk);
        return;
    }
    assert(feed->phase == FEED_OPEN && chunk->state == CHUNK_HELD);
    chunk->state = CHUNK_QUEUED;
    TAILQ_INSERT_TAIL(&feed->chunks, chunk, in_feed);
    TAILQ_INSERT_TAIL(&scheduler->chunks, chunk, in_all);
    feed->submitted++;
}

void scheduler_return_chunk(struct scheduler *scheduler, struct chunk_slot *chunk)
{
    assert(chunk->state == CHUNK_HELD);
    scheduler_release_chunk(scheduler, chunk);
}

void scheduler_release_chunk(struct scheduler *scheduler, struct chunk_slot *chunk)
{
    struct feed_slot *feed = chunk->feed;
    assert(feed->chunk_count > 0);
    if (chunk->state != CHUNK_HELD) {
        TAILQ_REMOVE(&feed->chunks, chunk, in_feed);
        TAILQ_REMOVE(&scheduler->chunks, chunk, in_all);
    }
    chunk->state = CHUNK_RELEASED;
    TAILQ_NEXT(chunk, in_all) = scheduler->actions.released;
    scheduler->actions.released = chunk;
    scheduler->actions.wake_sources = true;
    feed->chunk_count--;
    scheduler->live_chunks -= feed->mode != FEED_FILE;
    for (struct feed_slot *other = TAILQ_FIRST(&scheduler->feeds);
         scheduler->starved_feeds > 0 && other != NULL; other = TAILQ_NEXT(other, in_all)) {
        if (other->is_starved && has_room(scheduler, other, TAKE_IF_FREE)) {
            other->is_starved = false;
            scheduler->starved_feeds--;
            scheduler_note_change(scheduler, other);
        }
    }
}

void scheduler_set_backlog(struct scheduler *scheduler, struct feed_slot *feed,
                           struct backlog backlog)
{
    if (feed->mode == FEED_LIVE) {
        assert(scheduler->live_backlog.bars >= feed->backlog.bars);
        scheduler->live_backlog.bars += backlog.bars - feed->backlog.bars;
        scheduler->live_backlog.bytes += backlog.bytes - feed->backlog.bytes;
    }
    feed->backlog = backlog;
}

size_t scheduler_file_share(const struct scheduler *scheduler, size_t limit)
{
    size_t shared = (size_t)scheduler->shared_limits;
    size_t files = (size_t)scheduler->files;
    return files <= shared ? limit : MAX(limit * shared / files, 1);
}

size_t scheduler_bars_max(const struct scheduler *scheduler, const struct feed_slot *feed)
{
    size_t bars = scheduler->limits.max.bars;
    bars = feed->mode == FEED_FILE ? scheduler_file_share(scheduler, bars) : bars;
    return feed->bars_max > 0 ? MIN(bars, feed->bars_max) : bars;
}

bool scheduler_is_full_of_bars(const struct scheduler *scheduler, const struct feed_slot *feed)
{
    size_t bars = feed->mode == FEED_LIVE ? scheduler->live_backlog.bars : feed->backlog.bars;
    return bars >= scheduler_bars_max(scheduler, feed);
}

bool scheduler_is_full(const struct scheduler *scheduler, const struct feed_slot *feed)
{
    size_t bytes_max = scheduler->limits.max.bytes;
    return scheduler_is_full_of_bars(scheduler, feed) ||
           (feed->mode == FEED_LIVE && scheduler->live_backlog.bytes >= bytes_max) ||
           (feed->mode == FEED_FILE &&
            feed->backlog.bytes >= scheduler_file_share(scheduler, bytes_max));
}
