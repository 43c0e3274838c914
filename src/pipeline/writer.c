/* The one thread that commits. Live feeds share a transaction, and each file has its own. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/exit_status.h"
#include "base/log.h"
#include "base/memory.h"
#include "pipeline/internal.h"

#define RETRY_NS (500 * MILLISECOND_NS)
#define NEVER INT64_MAX

struct writer {
    struct pipeline *pipeline;
    struct feed **feeds; /* Of the commit in hand. */
    struct delivery **deliveries;
    size_t count, feed_capacity, delivery_capacity;
    int64_t sweep_due_ns, check_due_ns;
    bool file_is_next; /* Files and live feeds take turns, so that neither starves. */
};

static bool is_open(const struct feed *feed)
{
    return feed->started && !feed->doomed && !feed->state.ended;
}

static bool is_complete(const struct feed *feed)
{
    return feed->finishing && feed->first == NULL;
}

static bool is_pressed(const struct feed *feed)
{
    return feed->pressed && feed->has_pending && !feed->setup.whole;
}

static struct feed *find_due_file(const struct pipeline *pipeline)
{
    for (struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (is_open(feed) && !feed_shares_commits(feed) &&
            (is_pressed(feed) ||
             ((is_complete(feed) || feed->urgent || feed_is_full(feed)) && feed_has_turn(feed)))) {
            return feed;
        }
    }
    return NULL;
}

static bool is_live_work(const struct feed *feed)
{
    return is_open(feed) && feed_shares_commits(feed) && (feed->has_pending || is_complete(feed));
}

static int64_t live_due_ns(const struct pipeline *pipeline)
{
    int64_t due_ns = NEVER;
    for (const struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (is_live_work(feed)) {
            int64_t own_ns = feed->pending_since_ns + pipeline->settings.commit_ms * MILLISECOND_NS;
            due_ns = is_complete(feed) || feed_is_full(feed) || is_pressed(feed)
                         ? 0
                         : MIN(due_ns, own_ns);
        }
    }
    return due_ns;
}

/* While it is `writing`, a feed cannot end, and so cannot be freed. */
static void claim(struct writer *writer, struct feed *feed)
{
    RESERVE(writer->feeds, writer->feed_capacity, writer->count + 1);
    RESERVE(writer->deliveries, writer->delivery_capacity, writer->count + 1);
    writer->feeds[writer->count] = feed;
    writer->deliveries[writer->count++] = &feed->delivery;
    feed->writing = feed->wanted = true;
}

static void read_again(void *context, const struct symbols *wanted, struct tick_taker taker)
{
    const struct feed *feed = context;
    kept_texts_read(&feed->taken_texts, feed->pipeline->store, &feed->taken.ids, wanted, taker);
}

static void take_pending(struct feed *feed)
{
    while (feed->merging) {
        pthread_cond_wait(&feed->pipeline->commit_ready, &feed->pipeline->mutex);
    }
    struct batch empty = feed->taken;
    feed->taken = feed->pending;
    feed->pending = empty;
    feed->taken_texts = feed->pending_texts;
    feed->pending_texts = (struct kept_texts){0};
    feed->taken_through = feed->merged;
    feed->taken_since_ns = feed->has_pending ? feed->pending_since_ns : clock_steady_ns();
    feed->notices_kept = feed->summary.notices.count;
    feed->delivery = (struct delivery){
        .source = &feed->setup.source,
        .batch = &feed->taken,
        .from = feed->state.position,
        .last = is_complete(feed) && !feed->doomed,
        .read_again = source_is_live(&feed->setup.source) ? read_again : NULL,
        .context = feed,
        .rejects = feed->delivery.rejects,
        .notices = &feed->summary.notices,
    };
    feed_forget_pending(feed);
    feed->wanted = feed->pressed = false;
}

static struct feed *find_longest_waiting(const struct pipeline *pipeline)
{
    struct feed *found = NULL;
    for (struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (feed_can_merge(feed) &&
            (found == NULL || feed->first->first_rank < found->first->first_rank)) {
            found = feed;
        }
    }
    return found;
}

/* Chunks that waited for room have no worker at hand. The oldest goes first, or a flood would take
 * the room each time. Merging unlocks, so the list may change. */
static void merge_waiting(struct pipeline *pipeline)
{
    for (struct feed *feed; (feed = find_longest_waiting(pipeline)) != NULL;) {
        feed_merge(feed);
    }
}

static void add_to_summary(struct feed *feed)
{
    struct feed_summary *summary = &feed->summary;
    const struct batch *batch = &feed->taken;
    bool live = source_is_live(&feed->setup.source);
    for (uint32_t id = 0; !live && id < batch->partials.symbols.count; id++) {
        symbols_intern(&summary->symbols, symbols_name(&batch->partials.symbols, id));
    }
    for (size_t i = 0; i < feed->delivery.rejects.count && summary->reject_count < REJECTS_FIRST;
         i++) {
        struct reject *reject = &summary->rejects[summary->reject_count++];
        *reject = feed->delivery.rejects.items[i];
        reject->line += feed->delivery.from.lines;
        if (live) {
            log_gated(&feed->pipeline->log_gate, LEVEL_WARNING, "%s: line %" PRId64 ": %s%s",
                      feed->setup.source.name, reject->line, reject->reason,
                      summary->reject_count == REJECTS_FIRST
                          ? " (further ones are only in `rejects`)"
                          : "");
        }
    }
    summary->repeated_times += batch->repeated_times;
    summary->skipped_times += batch->skipped_times;
    if (summary->repeated_times + summary->skipped_times > 0 && (live || feed->delivery.last)) {
        notices_add(&summary->notices, NOTICE_CLOCK_CHANGE, "",
                    "%" PRId64 " local times occur twice at a clock change, and took the first "
                    "pass; %" PRId64 " do not exist, and moved forward by the gap",
                    summary->repeated_times, summary->skipped_times);
    }
    for (size_t i = feed->notices_kept; live && i < summary->notices.count; i++) {
        const struct notice *notice = &summary->notices.items[i];
        log_gated(&feed->pipeline->log_gate,
                  notice->kind == NOTICE_BUILT ? LEVEL_INFO : LEVEL_WARNING, "%s: %s",
                  feed->setup.source.name, notice->text);
    }
    summary->first_date = MIN(summary->first_date, feed->delivery.first_date);
    summary->last_date = MAX(summary->last_date, feed->delivery.last_date);
    summary->lines += batch->lines;
    summary->handed_back += batch->handed_back;
    summary->fallbacks += batch->fallbacks;
    summary->commits++;
}

static void add_to_tally(struct tally *tally, const struct delivery *delivery)
{
    counts_add(&tally->counts, &delivery->counts);
    if (!time_range_is_empty(delivery->times)) {
        tally->last_tick_ns = MAX(tally->last_tick_ns, delivery->times.to_ns);
        tally->last_commit_ns = clock_wall_ns();
    }
}

/* `refusal` is NULL if the feed's batch was committed. Called unlocked. */
static void settle(struct feed *feed, const struct error *refusal)
{
    const struct delivery *delivery = &feed->delivery;
    struct error outside;
    if (refusal == NULL && delivery->all_outside) {
        error_set(&outside, ERROR_INPUT,
                  "all %" PRId64 " ticks are outside the market's sessions: check --zone, --hours "
                  "and --input-zone",
                  delivery->to.counts.of[VERDICT_OUTSIDE]);
        refusal = &outside;
        feed->summary.commits = 0;
    } else if (refusal == NULL) {
        add_to_summary(feed);
    }

    kept_texts_release(&feed->taken_texts);
    struct pipeline *pipeline = feed->pipeline;
    pthread_mutex_lock(&pipeline->mutex);
    if (refusal == NULL) {
        add_to_tally(&pipeline->stats.tallies[feed->tally], delivery);
        pipeline->stats.fallbacks += feed->taken.fallbacks;
        ids_subtract(&feed->claims, &feed->taken.ids);
        feed->state.position = delivery->to;
        counts_add(&feed->state.counts, &delivery->counts);
        feed->committed = feed->taken_through;
        feed->state.ended = delivery->last;
    } else {
        feed_doom(feed, refusal);
    }
    batch_clear(&feed->taken);
    feed->writing = false;
    feed_notify(feed);
    pthread_mutex_unlock(&pipeline->mutex);
}

/* False if the pipeline is no longer willing to wait. */
static bool wait_to_retry(struct pipeline *pipeline)
{
    int64_t until_ns = clock_steady_ns() + RETRY_NS;
    pthread_mutex_lock(&pipeline->mutex);
    bool willing = !pipeline->impatient;
    while (!pipeline->impatient && clock_steady_ns() < until_ns) {
        clock_wait_until(&pipeline->commit_ready, &pipeline->mutex, until_ns);
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return willing;
}

/* `failure` is NULL after a commit. Called unlocked. */
static void note_outcome(struct pipeline *pipeline, struct feed *const *feeds, size_t count,
                         const struct error *failure)
{
    struct stats *stats = &pipeline->stats;
    int64_t since_ns = NEVER;
    pthread_mutex_lock(&pipeline->mutex);
    stats->failing = failure != NULL;
    stats->failure = failure != NULL ? *failure : (struct error){0};
    stats->commits += failure == NULL;
    for (size_t i = 0; failure == NULL && i < count; i++) {
        since_ns = source_is_live(&feeds[i]->setup.source) ? MIN(since_ns, feeds[i]->taken_since_ns)
                                                           : since_ns;
    }
    if (since_ns != NEVER) {
        stats_add_lag(stats, clock_steady_ns() - since_ns);
    }
    pthread_mutex_unlock(&pipeline->mutex);
}

/* Live ticks cannot be read again, so their commit waits for the store for as long as it takes. */
static bool commit_patiently(struct writer *writer, size_t first, size_t count, struct error *err)
{
    struct pipeline *pipeline = writer->pipeline;
    for (bool stalled = false;; stalled = true) {
        if (store_commit(pipeline->store, writer->deliveries + first, count, err)) {
            note_outcome(pipeline, writer->feeds + first, count, NULL);
            if (stalled) {
                log_info("the store works again");
            }
            return true;
        }
        if (err->kind == ERROR_INPUT || err->kind == ERROR_DAMAGED) {
            return false;
        }
        error_wrap(err, "commit");
        note_outcome(pipeline, NULL, 0, err);
        writer->sweep_due_ns = clock_steady_ns() + SECOND_NS;
        if (!feed_shares_commits(writer->feeds[first])) {
            return false;
        }
        if (!stalled) {
            log_error("%s; senders wait until it works again", err->text);
        }
        if (!wait_to_retry(pipeline)) {
            return false;
        }
    }
}

/* The store has already left out the symbols that it could blame, so this damage is in every live
 * tick's way. An exit at any moment loses nothing that was acknowledged. */
static void exit_for_damage(const struct error *cause)
{
    log_error("commit: %s", cause->text);
    _exit(EXIT_FAILED);
}

static void commit(struct writer *writer)
{
    struct error err;
    bool together = commit_patiently(writer, 0, writer->count, &err);
    /* One feed's refusal must not cost the others anything. */
    bool apart = !together && writer->count > 1 && err.kind != ERROR_STORE;
    for (size_t i = 0; i < writer->count; i++) {
        bool committed = apart ? commit_patiently(writer, i, 1, &err) : together;
        if (!committed && err.kind == ERROR_DAMAGED &&
            writer->feeds[i]->setup.source.kind != SOURCE_JETSTREAM &&
            source_is_live(&writer->feeds[i]->setup.source)) {
            exit_for_damage(&err);
        }
        settle(writer->feeds[i], committed ? NULL : &err);
    }
    store_checkpoint(writer->pipeline->store);
}

/* Claims the feeds of the next commit, or returns when to look again. */
static int64_t choose(struct writer *writer)
{
    struct pipeline *pipeline = writer->pipeline;
    struct feed *file = find_due_file(pipeline);
    int64_t due_ns = live_due_ns(pipeline);
    bool live_is_due = due_ns <= clock_steady_ns();
    writer->count = 0;
    if (file != NULL && (writer->file_is_next || !live_is_due)) {
        claim(writer, file);
        writer->file_is_next = false;
    } else if (live_is_due) {
        for (struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
            if (is_live_work(feed)) {
                claim(writer, feed);
            }
        }
        writer->file_is_next = true;
    }
    return due_ns;
}

static bool errand_is_ready(struct pipeline *pipeline)
{
    return pipeline->errands != NULL &&
           (!pipeline->errands->changes_ids || screen_settle_claims(pipeline));
}

/* Returns whether there was one. It unlocks meanwhile, as the next two do. */
static bool run_errand(struct writer *writer)
{
    struct pipeline *pipeline = writer->pipeline;
    struct errand *errand = pipeline->errands;
    if (!errand_is_ready(pipeline)) {
        return false;
    }
    pthread_mutex_unlock(&pipeline->mutex);
    bool ok = errand->job(pipeline->store, errand->context, errand->err);
    store_checkpoint(pipeline->store);
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->errands = errand->next;
    errand->ok = ok;
    errand->done = true;
    pthread_cond_broadcast(&pipeline->changed);
    writer->sweep_due_ns =
        MIN(writer->sweep_due_ns, clock_steady_ns() + SECOND_NS); /* Retention may have changed. */
    return true;
}

static void sweep(struct writer *writer)
{
    struct pipeline *pipeline = writer->pipeline;
    bool failing = pipeline->stats.failing;
    pthread_mutex_unlock(&pipeline->mutex);
    /* After a file's failure nothing else might try the store again, and it would count as failing.
     */
    bool recovered = failing && store_probe(pipeline->store);
    int64_t wait_s = failing && !recovered ? 1 : store_sweep(pipeline->store);
    store_checkpoint(pipeline->store);
    writer->sweep_due_ns = clock_steady_ns() + wait_s * SECOND_NS;
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->stats.failing &= !recovered;
}

/* So that /healthz tells of it also while no tick comes. */
static void check_files(struct writer *writer)
{
    struct pipeline *pipeline = writer->pipeline;
    bool was_failing = pipeline->stats.failing;
    struct error err;
    pthread_mutex_unlock(&pipeline->mutex);
    if (!was_failing && !store_check_files(pipeline->store, &err)) {
        log_error("%s", err.text);
        note_outcome(pipeline, NULL, 0, &err);
    }
    writer->check_due_ns = clock_steady_ns() + SECOND_NS;
    pthread_mutex_lock(&pipeline->mutex);
}

static void commit_chosen(struct writer *writer)
{
    struct pipeline *pipeline = writer->pipeline;
    for (size_t i = 0; i < writer->count; i++) {
        pipeline->commit_is_full |= feed_has_all_its_bars(writer->feeds[i]);
        take_pending(writer->feeds[i]);
    }
    merge_waiting(pipeline);
    pthread_mutex_unlock(&pipeline->mutex);
    commit(writer);
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->commit_is_full = false;
    if (pipeline->core_is_lent) {
        pthread_cond_broadcast(&pipeline->changed);
    }
}

void *writer_run(void *context)
{
    struct pipeline *pipeline = context;

    struct writer writer = {.pipeline = pipeline, .sweep_due_ns = clock_steady_ns() + SECOND_NS};
    pthread_mutex_lock(&pipeline->mutex);
    while (!pipeline->stopping) {
        bool busy = run_errand(&writer);
        if (writer.sweep_due_ns <= clock_steady_ns()) {
            sweep(&writer);
        }
        if (writer.check_due_ns <= clock_steady_ns()) {
            check_files(&writer);
        }
        merge_waiting(pipeline);
        screen_chunks(pipeline);
        busy |= errand_is_ready(pipeline); /* It may press feeds, so it goes before the choice. */
        int64_t due_ns = choose(&writer);
        if (writer.count > 0) {
            commit_chosen(&writer);
        } else if (!busy && !pipeline->stopping) {
            pipeline->writer_is_idle = true;
            clock_wait_until(&pipeline->commit_ready, &pipeline->mutex,
                             MIN(due_ns, MIN(writer.sweep_due_ns, writer.check_due_ns)));
            pipeline->writer_is_idle = false;
        }
    }
    pthread_mutex_unlock(&pipeline->mutex);
    free(writer.feeds);
    free(writer.deliveries);
    return NULL;
}
