/* Sources, workers and the writer take steps in a seeded random order, with failures, refusals and
 * stops among them. A thread that finds nothing to do sleeps until the scheduler wakes it, so a
 * lost wake-up shows as a deadlock. */
#include <stdlib.h>

#include "base/memory.h"
#include "pipeline/scheduler/scheduler.h"
#include "support.h"

#define SEEDS 3000
#define SOURCES 6
#define WORKERS_MAX 3
#define CHUNKS_MAX 10
#define JOBS 3
#define ID_COUNT 120
#define STEPS_MAX 100000

struct model_chunk {
    struct chunk_slot slot;
    int number;
    struct ids ids;
    int64_t first_id, last_id; /* As the source sent them; first > last if it has none. */
    bool awaits_venues;
};

struct model_source {
    struct feed_slot slot;
    enum { SOURCE_NEW, SOURCE_ADDED, SOURCE_SENDING, SOURCE_WAITING, SOURCE_GONE } step;
    bool is_asleep;
    enum feed_mode mode;
    struct model_chunk chunks[CHUNKS_MAX];
    int planned, sent, merged, taken, stored;
    struct model_chunk *held;
    struct ids pending_ids, taken_ids;
    size_t pending_bars;
};

struct model_worker {
    struct task task;
    bool is_asleep;
};

struct world {
    struct random random;
    int seed;
    int64_t now_ns, fault_odds;
    struct scheduler scheduler;
    struct model_source sources[SOURCES];
    struct model_worker workers[WORKERS_MAX];
    int worker_count;
    struct job_slot jobs[JOBS];
    int jobs_added;
    struct write write;
    bool writer_is_asleep;
    struct ids stored_ids;
    int counted[ID_COUNT];
};

static bool one_in(struct world *world, int64_t odds)
{
    return random_below(&world->random, odds) == 0;
}

static void carry_out_actions(struct world *world)
{
    struct actions actions = scheduler_take_actions(&world->scheduler);
    for (struct chunk_slot *slot = actions.released; slot != NULL;
         slot = TAILQ_NEXT(slot, in_all)) {
        ids_release(&((struct model_chunk *)slot)->ids);
    }
    for (struct feed_slot *slot = actions.changed; slot != NULL; slot = slot->next_changed) {
        ((struct model_source *)slot)->is_asleep = false;
    }
    for (int i = 0; actions.wake_sources && i < SOURCES; i++) {
        struct model_source *source = &world->sources[i];
        /* A connection on the event loop hears only of its own feed. */
        source->is_asleep &= source->mode == FEED_LIVE && source->step != SOURCE_NEW;
    }
    for (int i = 0; actions.wake_worker && i < world->worker_count; i++) {
        actions.wake_worker = !world->workers[i].is_asleep;
        world->workers[i].is_asleep = false;
    }
    world->writer_is_asleep &= !actions.wake_writer;
}

static void take_chunk(struct world *world, struct model_source *source)
{
    static const enum take_mode modes[] = {
        [FEED_FILE] = TAKE_RANGE, [FEED_LIVE] = TAKE_IF_FREE, [FEED_ATOMIC] = TAKE_BUFFER};
    if (!scheduler_take_chunk(&world->scheduler, &source->slot, modes[source->mode])) {
        source->is_asleep = true;
        return;
    }
    struct model_chunk *chunk = source->held = &source->chunks[source->sent];
    int64_t first = random_below(&world->random, ID_COUNT - 10);
    *chunk = (struct model_chunk){
        .slot = {.feed = &source->slot, .ids = &chunk->ids},
        .number = source->sent,
        .first_id = first,
        .last_id = one_in(world, 4) ? -1 : first + random_below(&world->random, 10),
        .awaits_venues = one_in(world, 8)};
}

static void send_next(struct world *world, struct model_source *source)
{
    struct model_chunk *held = source->held;
    source->held = NULL;
    if (held != NULL && one_in(world, 10)) {
        scheduler_return_chunk(&world->scheduler, &held->slot);
    } else if (held != NULL) {
        scheduler_submit(&world->scheduler, &held->slot);
        source->sent++;
    } else if (source->sent == source->planned || feed_has_failed(&source->slot)) {
        scheduler_finish_feed(&world->scheduler, &source->slot);
        source->step = SOURCE_WAITING;
    } else {
        take_chunk(world, source);
    }
}

static void check_outcome(const struct world *world, const struct model_source *source)
{
    if (source->slot.phase == FEED_FAILED) {
        ck_assert_msg(source->mode != FEED_ATOMIC || source->stored == 0,
                      "seed %d: a part of an atomic feed was stored", world->seed);
        return;
    }
    ck_assert_msg(source->stored == source->planned, "seed %d: a chunk was lost", world->seed);
    for (const struct model_chunk *chunk = source->chunks; chunk < source->chunks + source->sent;
         chunk++) {
        for (int64_t id = chunk->first_id; id <= chunk->last_id; id++) {
            ck_assert_msg(world->counted[id] == 1, "seed %d: trade %d counts %d times", world->seed,
                          (int)id, world->counted[id]);
        }
    }
}

static void step_source(struct world *world, struct model_source *source)
{
    struct scheduler *scheduler = &world->scheduler;
    if (source->step == SOURCE_NEW) {
        source->is_asleep = !scheduler_add_feed(scheduler, &source->slot);
        source->step = source->is_asleep ? SOURCE_NEW : SOURCE_ADDED;
    } else if (source->step == SOURCE_ADDED) {
        scheduler_start_feed(scheduler, &source->slot, source->mode, one_in(world, 4) ? 3 : 0);
        source->step = SOURCE_SENDING;
    } else if (one_in(world, 4 * world->fault_odds)) {
        scheduler_fail_feed(scheduler, &source->slot);
    } else if (source->step == SOURCE_SENDING) {
        send_next(world, source);
    } else if (feed_has_ended(&source->slot)) {
        check_outcome(world, source);
        scheduler_remove_feed(scheduler, &source->slot);
        ids_release(&source->pending_ids);
        source->step = SOURCE_GONE;
    } else {
        source->is_asleep = true;
    }
}

static void merge(struct world *world, struct model_chunk *chunk)
{
    struct model_source *source = (struct model_source *)chunk->slot.feed;
    ck_assert_msg(chunk->number == source->merged++, "seed %d: merged out of order", world->seed);
    ck_assert_msg(!ids_meet(&source->pending_ids, &chunk->ids), "seed %d: a repeat", world->seed);
    ids_unite(&source->pending_ids, &chunk->ids);
    source->pending_bars += (size_t)random_below(&world->random, 3);
    if (one_in(world, world->fault_odds)) { /* The chunk could not be read. */
        scheduler_fail_feed(&world->scheduler, &source->slot);
    }
    struct backlog backlog = {source->pending_bars, (size_t)(source->merged - source->taken)};
    if (!scheduler_end_merge(&world->scheduler, &chunk->slot, backlog,
                             one_in(world, 8) ? FLUSH_IN_TURN : FLUSH_NONE, world->now_ns)) {
        scheduler_fail_feed(&world->scheduler, &source->slot);
    }
}

static enum chunk_state perform(struct world *world, enum task_kind kind, struct model_chunk *chunk)
{
    if (kind == TASK_DECIDE_VENUES) {
        chunk->awaits_venues = false;
        return CHUNK_QUEUED;
    }
    if (kind == TASK_CHECK) {
        return ids_subtract(&chunk->ids, &world->stored_ids) ? CHUNK_QUEUED_AGAIN : CHUNK_READY;
    }
    if (chunk->awaits_venues) {
        return CHUNK_AWAITS_VENUES;
    }
    if (kind == TASK_FOLD_AGAIN || chunk->first_id > chunk->last_id) {
        return CHUNK_READY;
    }
    ids_add(&chunk->ids, (struct id_range){.first = chunk->first_id, .last = chunk->last_id});
    ids_settle(&chunk->ids);
    return CHUNK_AWAITS_CHECK;
}

static void step_worker(struct world *world, struct model_worker *worker)
{
    struct task task = worker->task;
    struct model_chunk *chunk = (struct model_chunk *)task.chunk;
    if (task.kind == TASK_MERGE) {
        merge(world, chunk);
    } else if (task.kind != TASK_NONE) {
        task.chunk->bars = (size_t)random_below(&world->random, 3);
        scheduler_end_task(&world->scheduler, task.chunk, perform(world, task.kind, chunk));
    }
    task = worker->task = scheduler_take_task(&world->scheduler);
    worker->is_asleep = task.kind == TASK_NONE;
    if (task.kind == TASK_CHECK) {
        ids_subtract(&((struct model_chunk *)task.chunk)->ids, &task.chunk->feed->claims);
    }
}

static void store(struct world *world, struct model_source *source)
{
    const struct ids *ids = &source->taken_ids;
    for (size_t i = 0; i < ids->count; i++) {
        for (int64_t id = ids->items[i].first; id <= ids->items[i].last; id++) {
            ck_assert_msg(++world->counted[id] == 1, "seed %d: trade %d counts twice", world->seed,
                          (int)id);
        }
    }
    ids_unite(&world->stored_ids, ids);
    source->stored = source->taken;
}

/* One feed at a time, as other threads run between them. */
static void end_write(struct world *world)
{
    struct write *write = &world->write;
    struct model_source *source = (struct model_source *)write->feeds;
    if (write->kind == WRITE_JOB) {
        for (int i = 0; write->job->changes_ids && i < SOURCES; i++) {
            ck_assert_msg(world->sources[i].slot.claims.count == 0,
                          "seed %d: an id was judged before a job and is stored after it",
                          world->seed);
        }
        scheduler_end_job(&world->scheduler, write->job);
        write->kind = WRITE_NONE;
        return;
    }
    write->feeds = source->slot.next_in_commit;
    write->kind = write->feeds == NULL ? WRITE_NONE : WRITE_COMMIT;
    bool is_refused = one_in(world, world->fault_odds);
    if (is_refused) {
        scheduler_fail_feed(&world->scheduler, &source->slot);
    } else {
        store(world, source);
    }
    scheduler_end_commit(&world->scheduler, &source->slot, is_refused ? NULL : &source->taken_ids);
    ids_release(&source->taken_ids);
}

/* A file that joins another's commit is whole, and passes no earlier file of its command. */
static void check_sharing(const struct world *world, const struct feed_slot *file)
{
    ck_assert_msg(file->is_last_commit, "seed %d: a part of a file shares a commit", world->seed);
    for (const struct feed_slot *other = TAILQ_FIRST(&world->scheduler.feeds); other != file;
         other = TAILQ_NEXT(other, in_all)) {
        ck_assert_msg(other->group != file->group || feed_has_ended(other) ||
                          (other->stage == COMMIT_WRITING && other->is_last_commit),
                      "seed %d: a file passed an earlier one", world->seed);
    }
}

static void step_writer(struct world *world)
{
    if (world->write.kind != WRITE_NONE) {
        end_write(world);
        return;
    }
    world->write = scheduler_take_write(&world->scheduler, world->now_ns);
    for (struct feed_slot *slot = world->write.feeds; slot != NULL; slot = slot->next_in_commit) {
        struct model_source *source = (struct model_source *)slot;
        source->taken_ids = source->pending_ids;
        source->pending_ids = (struct ids){0};
        source->pending_bars = 0;
        source->taken = source->merged;
        if (source->mode == FEED_FILE && slot != world->write.feeds) {
            check_sharing(world, slot);
        }
    }
    carry_out_actions(world);
    world->writer_is_asleep = world->write.kind == WRITE_NONE;
}

static void create(struct world *world, int seed)
{
    *world = (struct world){.random = random_for(seed), .seed = seed, .now_ns = 1};
    struct random *random = &world->random;
    world->fault_odds = RANDOM_ITEM(random, ((int64_t[]){10, 100, 1000000}));
    world->worker_count = 1 + (int)random_below(random, WORKERS_MAX);
    struct scheduler_limits limits = {
        .commit_ns = RANDOM_ITEM(random, ((int64_t[]){0, 20, 1000000})),
        .max = {(size_t)RANDOM_ITEM(random, ((int64_t[]){1, 4, 1000})),
                one_in(world, 3) ? 2 : 1000},
        .feed_chunks = 1 + (int)random_below(random, 5),
        .live_chunks = 2 + (int)random_below(random, 8),
        .full_files = 1 + (int)random_below(random, 3),
    };
    scheduler_init(&world->scheduler, &limits);
    for (struct model_source *source = world->sources; source < world->sources + SOURCES;
         source++) {
        source->mode = (enum feed_mode)random_below(random, 3);
        source->planned = (int)random_below(random, CHUNKS_MAX);
        bool is_file = source->mode == FEED_FILE;
        source->slot.group = is_file && !one_in(world, 3) ? (const void *)world : source;
        source->slot.key = is_file ? (uint64_t)random_below(random, 3) : 0;
    }
}

/* Picks one of the threads that are awake. False if all sleep. */
static bool step(struct world *world)
{
    int count = SOURCES + world->worker_count + 1;
    int start = (int)random_below(&world->random, count);
    for (int i = 0; i < count; i++) {
        int thread = (start + i) % count;
        if (thread == count - 1) {
            if (world->writer_is_asleep && world->now_ns < world->write.due_ns) {
                continue;
            }
            step_writer(world);
            if (world->writer_is_asleep) {
                return true;
            }
        } else if (thread >= SOURCES && !world->workers[thread - SOURCES].is_asleep) {
            step_worker(world, &world->workers[thread - SOURCES]);
        } else if (thread < SOURCES && !world->sources[thread].is_asleep &&
                   world->sources[thread].step != SOURCE_GONE) {
            step_source(world, &world->sources[thread]);
        } else {
            continue;
        }
        carry_out_actions(world);
        return true;
    }
    return false;
}

static void run(struct world *world)
{
    for (int steps = 0; steps < STEPS_MAX; steps++, world->now_ns++) {
        if (world->jobs_added < JOBS && one_in(world, 60)) {
            world->jobs[world->jobs_added].changes_ids = one_in(world, 2);
            scheduler_add_job(&world->scheduler, &world->jobs[world->jobs_added++]);
            carry_out_actions(world);
        }
        if (step(world)) {
            continue;
        }
        if (world->write.due_ns == NEVER_NS) {
            return;
        }
        world->now_ns = world->write.due_ns;
    }
    ck_abort_msg("seed %d: it never ends", world->seed);
}

START_TEST(any_order_of_events_counts_each_tick_once_and_never_deadlocks)
{
    struct world *world = memory_new(1, sizeof *world);
    for (int seed = 1; seed <= SEEDS; seed++) {
        create(world, seed);
        run(world);
        for (int i = 0; i < SOURCES; i++) {
            ck_assert_msg(world->sources[i].step == SOURCE_GONE, "seed %d: a deadlock", seed);
        }
        ck_assert_msg(TAILQ_EMPTY(&world->scheduler.jobs), "seed %d: a job never ran", seed);
        ck_assert_int_eq(world->scheduler.live_chunks, 0);
        ck_assert_uint_eq(world->scheduler.live_backlog.bars, 0);
        ck_assert_int_eq(world->scheduler.files, 0);
        ids_release(&world->stored_ids);
    }
    free(world);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_order_of_events_counts_each_tick_once_and_never_deadlocks);
}
