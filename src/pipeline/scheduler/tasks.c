/* What the workers do, and in which order. */
#include "pipeline/scheduler/internal.h"

static bool can_merge(const struct scheduler *scheduler, const struct chunk_slot *chunk)
{
    const struct feed_slot *feed = chunk->feed;
    return chunk->state == CHUNK_READY && chunk == TAILQ_FIRST(&feed->chunks) &&
           feed->stage != COMMIT_CHOSEN &&
           (feed->mode == FEED_ATOMIC || !scheduler_is_full(scheduler, feed));
}

/* A feed's chunks are checked in their order, so that the first of two equal ids counts. */
static bool is_next_to_check(const struct chunk_slot *chunk)
{
    const struct chunk_slot *other = TAILQ_FIRST(&chunk->feed->chunks);
    while (other != chunk &&
           (other->state == CHUNK_QUEUED_AGAIN || other->state == CHUNK_FOLDING_AGAIN ||
            other->state == CHUNK_READY || other->state == CHUNK_MERGING)) {
        other = TAILQ_NEXT(other, in_feed);
    }
    return other == chunk;
}

/* An atomic feed cannot commit early to release its ids. Two could therefore deadlock, so only one
 * may hold ids at a time. */
static bool holds_up(const struct feed_slot *other, const struct chunk_slot *chunk)
{
    return other != chunk->feed && other->claims.count > 0 &&
           ((other->mode == FEED_ATOMIC && chunk->feed->mode == FEED_ATOMIC) ||
            ids_may_meet(chunk->ids, &other->claims));
}

static bool job_needs_ids(const struct scheduler *scheduler)
{
    return !TAILQ_EMPTY(&scheduler->jobs) && TAILQ_FIRST(&scheduler->jobs)->changes_ids;
}

void scheduler_request_flushes(struct scheduler *scheduler)
{
    struct feed_slot *feed;
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        bool is_in_the_way = feed->claims.count > 0 && job_needs_ids(scheduler);
        for (const struct chunk_slot *chunk = TAILQ_FIRST(&scheduler->chunks);
             chunk != NULL && feed->claims.count > 0 && !is_in_the_way;
             chunk = TAILQ_NEXT(chunk, in_all)) {
            is_in_the_way = chunk->state == CHUNK_AWAITS_CHECK && is_next_to_check(chunk) &&
                            holds_up(feed, chunk);
        }
        feed->flush = is_in_the_way ? FLUSH_NOW : feed->flush;
    }
}

static bool can_check(struct scheduler *scheduler, const struct chunk_slot *chunk)
{
    const struct feed_slot *feed = chunk->feed;
    if ((chunk->state != CHUNK_AWAITS_CHECK && chunk->state != CHUNK_AWAITS_VENUES) ||
        scheduler->checking != NULL || !is_next_to_check(chunk)) {
        return false;
    }
    if (chunk->state == CHUNK_AWAITS_VENUES) { /* Decide venues in the order of the input. */
        return scheduler_has_turn(scheduler, feed);
    }
    const struct feed_slot *other;
    TAILQ_FOREACH (other, &scheduler->feeds, in_all) {
        if (holds_up(other, chunk)) {
            scheduler->actions.wake_writer = true;
            return false;
        }
    }
    /* The job waits for an atomic feed that has claims, so that feed must be able to finish. */
    return !job_needs_ids(scheduler) || (feed->mode == FEED_ATOMIC && feed->claims.count > 0);
}

/* Whether the files' folded chunks hold half as many bars as the files' backlogs may. */
static bool holds_many_bars(const struct scheduler *scheduler)
{
    size_t bars = 0;
    const struct chunk_slot *chunk;
    TAILQ_FOREACH (chunk, &scheduler->chunks, in_all) {
        bars += chunk->feed->mode == FEED_FILE ? chunk->bars : 0;
    }
    return 2 * bars >= scheduler->limits.max.bars * (size_t)scheduler->shared_limits;
}

/* While many bars wait, a file folds only the chunk that it can merge next. */
static bool can_fold(const struct scheduler *scheduler, const struct chunk_slot *chunk,
                     bool many_bars_wait)
{
    const struct feed_slot *feed = chunk->feed;
    return chunk->state == CHUNK_QUEUED_AGAIN ||
           (chunk->state == CHUNK_QUEUED &&
            (feed->mode != FEED_FILE || !many_bars_wait ||
             (chunk == TAILQ_FIRST(&feed->chunks) && !scheduler_is_full(scheduler, feed))));
}

static struct task find_task(struct scheduler *scheduler)
{
    struct task check = {0};
    struct task fold = {0};
    bool many_bars_wait = holds_many_bars(scheduler);
    struct chunk_slot *chunk;
    TAILQ_FOREACH (chunk, &scheduler->chunks, in_all) {
        enum chunk_state state = chunk->state;
        if (can_merge(scheduler, chunk)) {
            return (struct task){TASK_MERGE, chunk};
        }
        if (check.chunk == NULL && can_check(scheduler, chunk)) {
            check =
                (struct task){state == CHUNK_AWAITS_CHECK ? TASK_CHECK : TASK_DECIDE_VENUES, chunk};
        }
        if (fold.chunk == NULL && can_fold(scheduler, chunk, many_bars_wait)) {
            fold = (struct task){state == CHUNK_QUEUED ? TASK_FOLD : TASK_FOLD_AGAIN, chunk};
        }
    }
    return check.chunk != NULL ? check : fold;
}

struct task scheduler_take_task(struct scheduler *scheduler)
{
    static const enum chunk_state states[] = {
        [TASK_FOLD] = CHUNK_FOLDING,           [TASK_FOLD_AGAIN] = CHUNK_FOLDING_AGAIN,
        [TASK_DECIDE_VENUES] = CHUNK_CHECKING, [TASK_CHECK] = CHUNK_CHECKING,
        [TASK_MERGE] = CHUNK_MERGING,
    };
    struct task task = find_task(scheduler);
    if (task.chunk != NULL) {
        assert(!feed_has_failed(task.chunk->feed));
        task.chunk->state = states[task.kind];
        scheduler->checking =
            task.chunk->state == CHUNK_CHECKING ? task.chunk : scheduler->checking;
    }
    return task;
}

static inline bool may_follow(enum chunk_state state, enum chunk_state next)
{
    if (state == CHUNK_FOLDING) {
        return next == CHUNK_READY || next == CHUNK_AWAITS_CHECK || next == CHUNK_AWAITS_VENUES;
    }
    if (state == CHUNK_CHECKING) {
        return next == CHUNK_READY || next == CHUNK_QUEUED_AGAIN || next == CHUNK_QUEUED;
    }
    return state == CHUNK_FOLDING_AGAIN && next == CHUNK_READY;
}

void scheduler_end_task(struct scheduler *scheduler, struct chunk_slot *chunk,
                        enum chunk_state next)
{
    struct feed_slot *feed = chunk->feed;
    assert(may_follow(chunk->state, next));
    if (chunk->state == CHUNK_CHECKING) {
        assert(scheduler->checking == chunk);
        scheduler->checking = NULL;
        scheduler->actions.wake_writer |= job_needs_ids(scheduler);
        if (next != CHUNK_QUEUED) {
            ids_unite(&feed->claims, chunk->ids);
        }
    }
    chunk->state = next;
    if (feed_has_failed(feed)) {
        scheduler_release_chunk(scheduler, chunk);
        scheduler_reap(scheduler, feed);
    }
}

bool scheduler_end_merge(struct scheduler *scheduler, struct chunk_slot *chunk,
                         struct backlog backlog, enum flush flush, int64_t now_ns)
{
    struct feed_slot *feed = chunk->feed;
    assert(chunk->state == CHUNK_MERGING && chunk == TAILQ_FIRST(&feed->chunks));
    bool is_first = !feed_has_backlog(feed);
    feed->backlog_since_ns = is_first ? now_ns : feed->backlog_since_ns;
    feed->flush = feed->flush == FLUSH_NONE ? flush : feed->flush;
    feed->merged++;
    scheduler_set_backlog(scheduler, feed, backlog);
    bool is_full = scheduler_is_full(scheduler, feed);
    scheduler->actions.wake_writer |= is_first || is_full || feed->flush != FLUSH_NONE ||
                                      feed->stage == COMMIT_CHOSEN || feed->phase == FEED_FINISHING;
    scheduler_release_chunk(scheduler, chunk);
    scheduler_reap(scheduler, feed);
    return feed->mode != FEED_ATOMIC || !is_full;
}

struct actions scheduler_take_actions(struct scheduler *scheduler)
{
    bool has_task = find_task(scheduler).kind != TASK_NONE;
    struct actions actions = scheduler->actions;
    actions.wake_worker = has_task;
    scheduler->actions = (struct actions){0};
    for (struct feed_slot *feed = actions.changed; feed != NULL; feed = feed->next_changed) {
        feed->has_changed = false;
    }
    return actions;
}
