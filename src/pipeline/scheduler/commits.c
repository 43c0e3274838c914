/* What the writer does, and when. */
#include "base/memory.h"
#include "pipeline/scheduler/internal.h"

static bool has_work(const struct feed_slot *feed)
{
    return feed_is_complete(feed) || (feed_has_backlog(feed) && feed->mode != FEED_ATOMIC &&
                                      (feed->phase == FEED_OPEN || feed->phase == FEED_FINISHING));
}

static int64_t due_ns(const struct scheduler *scheduler, const struct feed_slot *feed)
{
    if (!has_work(feed)) {
        return NEVER_NS;
    }
    bool is_ripe = feed_is_complete(feed) || scheduler_is_full(scheduler, feed);
    if (feed->flush == FLUSH_NOW) {
        return 0;
    }
    if (feed->mode == FEED_LIVE) {
        return is_ripe ? 0 : feed->backlog_since_ns + scheduler->limits.commit_ns;
    }
    return (is_ripe || feed->flush == FLUSH_IN_TURN) && scheduler_has_turn(scheduler, feed)
               ? 0
               : NEVER_NS;
}

/* Files that were completed while the writer was busy share one commit, up to the limit on its
 * bars. None passes an earlier file of its group. */
static void choose_files(const struct scheduler *scheduler, struct feed_slot *first)
{
    bool may_share = feed_is_complete(first) && scheduler_has_turn(scheduler, first);
    size_t bars_max =
        MIN(scheduler->limits.max.bars, first->bars_max > 0 ? first->bars_max : SIZE_MAX);
    struct backlog sum = first->backlog;
    first->stage = COMMIT_CHOSEN;
    for (struct feed_slot *feed = TAILQ_NEXT(first, in_all); may_share && feed != NULL;
         feed = TAILQ_NEXT(feed, in_all)) {
        if (feed->group == first->group && !feed_has_ended(feed)) {
            sum.bars += feed->backlog.bars;
            sum.bytes += feed->backlog.bytes;
            may_share = feed->mode == FEED_FILE && feed_is_complete(feed) && sum.bars <= bars_max &&
                        sum.bytes <= scheduler->limits.max.bytes;
            feed->stage = may_share ? COMMIT_CHOSEN : COMMIT_NONE;
        }
    }
}

/* Chooses the feeds of the next commit and returns 0, or returns when one will be due. */
static int64_t choose(struct scheduler *scheduler, int64_t now_ns)
{
    struct feed_slot *file = NULL;
    struct feed_slot *feed;
    int64_t live_due_ns = NEVER_NS;
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        assert(feed->stage != COMMIT_WRITING);
        if (feed->stage == COMMIT_CHOSEN) {
            return 0;
        }
        if (feed->mode == FEED_LIVE) {
            live_due_ns = MIN(live_due_ns, due_ns(scheduler, feed));
        } else if (file == NULL && due_ns(scheduler, feed) == 0) {
            file = feed;
        }
    }
    if (file != NULL && (scheduler->last_commit == FEED_LIVE || live_due_ns > now_ns)) {
        choose_files(scheduler, file);
        return 0;
    }
    if (live_due_ns > now_ns) {
        return live_due_ns;
    }
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        feed->stage = feed->mode == FEED_LIVE && has_work(feed) ? COMMIT_CHOSEN : COMMIT_NONE;
    }
    return 0;
}

/* Takes the chosen feeds' backlogs. NULL while a worker still merges into one of them. */
static struct feed_slot *begin_commit(struct scheduler *scheduler)
{
    struct feed_slot *first = NULL;
    struct feed_slot **link = &first;
    struct feed_slot *feed;
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        const struct chunk_slot *chunk = TAILQ_FIRST(&feed->chunks);
        if (feed->stage == COMMIT_CHOSEN && chunk != NULL && chunk->state == CHUNK_MERGING) {
            return NULL;
        }
        if (feed->stage == COMMIT_CHOSEN) {
            *link = feed;
            link = &feed->next_in_commit;
        }
    }
    *link = NULL;
    assert(first != NULL);
    scheduler->full_commit = scheduler_is_full_of_bars(scheduler, first) ? first : NULL;
    scheduler->last_commit = first->mode;
    for (feed = first; feed != NULL; feed = feed->next_in_commit) {
        feed->stage = COMMIT_WRITING;
        feed->flush = FLUSH_NONE;
        feed->taken = feed->merged;
        feed->is_last_commit = feed_is_complete(feed);
        assert(feed->mode != FEED_ATOMIC || feed->is_last_commit);
        scheduler_set_backlog(scheduler, feed, (struct backlog){0});
    }
    return first;
}

static struct job_slot *find_job(const struct scheduler *scheduler)
{
    struct job_slot *job = TAILQ_FIRST(&scheduler->jobs);
    if (job == NULL || !job->changes_ids) {
        return job;
    }
    const struct feed_slot *feed;
    TAILQ_FOREACH (feed, &scheduler->feeds, in_all) {
        if (feed->claims.count > 0) {
            return NULL;
        }
    }
    return scheduler->checking == NULL ? job : NULL;
}

struct write scheduler_take_write(struct scheduler *scheduler, int64_t now_ns)
{
    struct write write = {.job = find_job(scheduler), .due_ns = NEVER_NS};
    scheduler_request_flushes(scheduler);
    if (write.job == NULL || scheduler->last_write == WRITE_JOB) {
        write.due_ns = choose(scheduler, now_ns);
    }
    if (write.due_ns == 0) {
        write = (struct write){.feeds = begin_commit(scheduler), .due_ns = NEVER_NS};
    }
    if (write.job != NULL) {
        assert(write.job->state == JOB_QUEUED);
        write.job->state = JOB_RUNNING;
        write.kind = scheduler->last_write = WRITE_JOB;
    } else if (write.feeds != NULL) {
        write.kind = scheduler->last_write = WRITE_COMMIT;
    }
    return write;
}

void scheduler_end_commit(struct scheduler *scheduler, struct feed_slot *feed,
                          const struct ids *stored)
{
    assert(feed->stage == COMMIT_WRITING && (stored != NULL || feed->phase == FEED_FAILING));
    feed->stage = COMMIT_NONE;
    scheduler->full_commit = NULL;
    if (stored != NULL) {
        ids_subtract(&feed->claims, stored);
        feed->committed = feed->taken;
    }
    /* The last commit overrides a concurrent failure. */
    if (stored != NULL && feed->is_last_commit) {
        assert(feed->committed == feed->submitted);
        ids_release(&feed->claims);
        scheduler_end_feed(scheduler, feed, FEED_DONE);
    }
    scheduler_reap(scheduler, feed);
    scheduler_note_change(scheduler, feed);
}

void scheduler_add_job(struct scheduler *scheduler, struct job_slot *job)
{
    TAILQ_INSERT_TAIL(&scheduler->jobs, job, in_all);
    scheduler->actions.wake_writer = true;
}

void scheduler_end_job(struct scheduler *scheduler, struct job_slot *job)
{
    assert(job == TAILQ_FIRST(&scheduler->jobs) && job->state == JOB_RUNNING);
    TAILQ_REMOVE(&scheduler->jobs, job, in_all);
    job->state = JOB_DONE;
    scheduler->actions.wake_sources = true;
}
