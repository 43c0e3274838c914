/* The scheduler's rules, one at a time. */
#include "pipeline/scheduler/scheduler.h"
#include "support.h"

#define COMMIT_NS 100
#define BARS_MAX 10
#define START_NS 1000

struct fixture {
    struct scheduler scheduler;
    struct feed_slot feeds[6];
    struct chunk_slot chunks[16];
    size_t feed_count, chunk_count;
};

static void begin(struct fixture *fixture)
{
    *fixture = (struct fixture){0};
    scheduler_init(&fixture->scheduler,
                   &(struct scheduler_limits){COMMIT_NS, {BARS_MAX, 1000}, 8, 4, 2});
}

/* A feed with no group is in one of its own. */
static struct feed_slot *add_feed(struct fixture *fixture, enum feed_mode mode, const void *group)
{
    struct feed_slot *feed = &fixture->feeds[fixture->feed_count++];
    feed->group = group != NULL ? group : feed;
    ck_assert(scheduler_add_feed(&fixture->scheduler, feed));
    scheduler_start_feed(&fixture->scheduler, feed, mode, 0);
    return feed;
}

static struct chunk_slot *start_fold(struct fixture *fixture, struct feed_slot *feed)
{
    struct chunk_slot *chunk = &fixture->chunks[fixture->chunk_count++];
    ck_assert(scheduler_take_chunk(&fixture->scheduler, feed, TAKE_ANYWAY));
    chunk->feed = feed;
    scheduler_submit(&fixture->scheduler, chunk);
    ck_assert_ptr_eq(scheduler_take_task(&fixture->scheduler).chunk, chunk);
    return chunk;
}

static bool merge(struct fixture *fixture, struct chunk_slot *chunk, size_t bars)
{
    scheduler_end_task(&fixture->scheduler, chunk, CHUNK_READY);
    ck_assert_int_eq(scheduler_take_task(&fixture->scheduler).kind, TASK_MERGE);
    return scheduler_end_merge(&fixture->scheduler, chunk, (struct backlog){bars}, FLUSH_NONE,
                               START_NS);
}

static bool deliver(struct fixture *fixture, struct feed_slot *feed, size_t bars)
{
    return merge(fixture, start_fold(fixture, feed), bars);
}

static struct feed_slot *next_commit(struct fixture *fixture, int64_t now_ns)
{
    return scheduler_take_write(&fixture->scheduler, now_ns).feeds;
}

START_TEST(live_feeds_share_one_commit_when_the_timer_ends)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *first = add_feed(&fixture, FEED_LIVE, NULL);
    struct feed_slot *second = add_feed(&fixture, FEED_LIVE, NULL);
    ck_assert(deliver(&fixture, first, 1) && deliver(&fixture, second, 1));
    ck_assert_int_eq(scheduler_take_write(&fixture.scheduler, START_NS).due_ns,
                     START_NS + COMMIT_NS);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS + COMMIT_NS), first);
    ck_assert_ptr_eq(first->next_in_commit, second);
}
END_TEST

START_TEST(a_full_file_merges_no_more_until_its_commit_begins)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *file = add_feed(&fixture, FEED_FILE, NULL);
    ck_assert(deliver(&fixture, file, BARS_MAX));
    scheduler_end_task(&fixture.scheduler, start_fold(&fixture, file), CHUNK_READY);
    ck_assert_int_eq(scheduler_take_task(&fixture.scheduler).kind, TASK_NONE);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), file);
    ck_assert_int_eq(scheduler_take_task(&fixture.scheduler).kind, TASK_MERGE);
}
END_TEST

START_TEST(many_files_share_their_bars_and_chunks)
{
    struct fixture fixture;
    begin(&fixture);
    struct scheduler *scheduler = &fixture.scheduler;
    struct feed_slot *first = add_feed(&fixture, FEED_FILE, &fixture);
    struct feed_slot *second = add_feed(&fixture, FEED_FILE, &fixture);
    ck_assert(deliver(&fixture, first, BARS_MAX / 2));
    ck_assert_ptr_null(next_commit(&fixture, START_NS));
    struct feed_slot *third = add_feed(&fixture, FEED_FILE, &fixture);
    struct feed_slot *fourth = add_feed(&fixture, FEED_FILE, &fixture);
    ck_assert_uint_eq(scheduler_bars_max(scheduler, first), BARS_MAX / 2);
    ck_assert_uint_eq(scheduler_bars_max(scheduler, add_feed(&fixture, FEED_LIVE, NULL)), BARS_MAX);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), first);
    int buffers = 0;
    while (scheduler_take_chunk(scheduler, second, TAKE_BUFFER)) {
        buffers++;
    }
    ck_assert_int_eq(buffers, 2);
    scheduler_fail_feed(scheduler, third);
    scheduler_fail_feed(scheduler, fourth);
    ck_assert_uint_eq(scheduler_bars_max(scheduler, first), BARS_MAX);
    add_feed(&fixture, FEED_FILE, NULL); /* Another command. */
    ck_assert_uint_eq(scheduler_bars_max(scheduler, first), BARS_MAX / 3);
}
END_TEST

START_TEST(files_fold_no_further_ahead_while_many_bars_wait)
{
    struct fixture fixture;
    begin(&fixture);
    struct scheduler *scheduler = &fixture.scheduler;
    struct feed_slot *file = add_feed(&fixture, FEED_FILE, NULL);
    start_fold(&fixture, file);
    struct chunk_slot *folded = start_fold(&fixture, file);
    folded->bars = BARS_MAX;
    scheduler_end_task(scheduler, folded, CHUNK_READY);
    struct chunk_slot ahead = {.feed = file};
    ck_assert(scheduler_take_chunk(scheduler, file, TAKE_RANGE));
    scheduler_submit(scheduler, &ahead);
    ck_assert_int_eq(scheduler_take_task(scheduler).kind, TASK_NONE);
    ck_assert(deliver(&fixture, add_feed(&fixture, FEED_FILE, NULL), 1));
}
END_TEST

START_TEST(files_of_one_command_commit_in_their_order)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *first = add_feed(&fixture, FEED_FILE, &fixture);
    struct feed_slot *second = add_feed(&fixture, FEED_FILE, &fixture);
    scheduler_finish_feed(&fixture.scheduler, second);
    ck_assert_ptr_null(next_commit(&fixture, START_NS));
    scheduler_fail_feed(&fixture.scheduler, first);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), second);
}
END_TEST

static struct feed_slot *add_complete_file(struct fixture *fixture, size_t bars)
{
    struct feed_slot *file = add_feed(fixture, FEED_FILE, fixture);
    ck_assert(deliver(fixture, file, bars));
    scheduler_finish_feed(&fixture->scheduler, file);
    return file;
}

START_TEST(complete_files_share_a_commit_up_to_its_limit_of_bars)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *first = add_complete_file(&fixture, BARS_MAX - 1);
    struct feed_slot *second = add_complete_file(&fixture, 1);
    add_complete_file(&fixture, 1);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), first);
    ck_assert_ptr_eq(first->next_in_commit, second);
    ck_assert_ptr_null(second->next_in_commit);
}
END_TEST

START_TEST(a_shared_commit_does_not_pass_a_file_that_is_still_being_read)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *first = add_complete_file(&fixture, 1);
    ck_assert(deliver(&fixture, add_feed(&fixture, FEED_FILE, &fixture), 1));
    add_complete_file(&fixture, 1);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), first);
    ck_assert_ptr_null(first->next_in_commit);
}
END_TEST

START_TEST(an_atomic_feed_never_commits_a_part)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *feed = add_feed(&fixture, FEED_ATOMIC, NULL);
    ck_assert(deliver(&fixture, feed, BARS_MAX - 1));
    scheduler_configure(&fixture.scheduler,
                        &(struct scheduler_limits){COMMIT_NS, {2, 1000}, 8, 4, 2});
    ck_assert_ptr_null(next_commit(&fixture, 10 * START_NS));
    ck_assert(!deliver(&fixture, feed, BARS_MAX - 1));
}
END_TEST

START_TEST(a_feed_that_claims_anothers_id_commits_early)
{
    struct fixture fixture;
    begin(&fixture);
    struct ids ids = {&(struct id_range){.first = 7, .last = 7}, 1, 1};
    struct feed_slot *file = add_feed(&fixture, FEED_FILE, NULL);
    struct chunk_slot *chunk = start_fold(&fixture, file);
    struct chunk_slot *repeat = start_fold(&fixture, add_feed(&fixture, FEED_LIVE, NULL));
    chunk->ids = repeat->ids = &ids;
    scheduler_end_task(&fixture.scheduler, chunk, CHUNK_AWAITS_CHECK);
    scheduler_end_task(&fixture.scheduler, repeat, CHUNK_AWAITS_CHECK);
    ck_assert_ptr_eq(scheduler_take_task(&fixture.scheduler).chunk, chunk);
    ck_assert(merge(&fixture, chunk, 1));
    ck_assert_int_eq(scheduler_take_task(&fixture.scheduler).kind, TASK_NONE);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), file);
    scheduler_end_commit(&fixture.scheduler, file, &ids);
    ck_assert_ptr_eq(scheduler_take_task(&fixture.scheduler).chunk, repeat);
    scheduler_fail_feed(&fixture.scheduler, file);
}
END_TEST

START_TEST(a_flood_leaves_chunks_for_a_quiet_connection)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *flood = add_feed(&fixture, FEED_LIVE, NULL);
    ck_assert(scheduler_take_chunk(&fixture.scheduler, flood, TAKE_IF_FREE));
    ck_assert(scheduler_take_chunk(&fixture.scheduler, flood, TAKE_IF_FREE));
    ck_assert(!scheduler_take_chunk(&fixture.scheduler, flood, TAKE_IF_FREE));
    ck_assert(scheduler_take_chunk(&fixture.scheduler, add_feed(&fixture, FEED_LIVE, NULL),
                                   TAKE_IF_FREE));
}
END_TEST

START_TEST(a_failed_feed_ends_only_when_its_worker_lets_go)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *feed = add_feed(&fixture, FEED_FILE, NULL);
    struct chunk_slot *chunk = start_fold(&fixture, feed);
    ck_assert(scheduler_fail_feed(&fixture.scheduler, feed));
    ck_assert_int_eq(feed->phase, FEED_FAILING);
    scheduler_end_task(&fixture.scheduler, chunk, CHUNK_READY);
    ck_assert_int_eq(feed->phase, FEED_FAILED);
    ck_assert_ptr_eq(scheduler_take_actions(&fixture.scheduler).released, chunk);
}
END_TEST

START_TEST(a_stop_during_the_last_commit_does_not_undo_it)
{
    struct fixture fixture;
    begin(&fixture);
    struct feed_slot *feed = add_feed(&fixture, FEED_ATOMIC, NULL);
    scheduler_finish_feed(&fixture.scheduler, feed);
    ck_assert_ptr_eq(next_commit(&fixture, START_NS), feed);
    scheduler_fail_feed(&fixture.scheduler, feed);
    scheduler_end_commit(&fixture.scheduler, feed, &(struct ids){0});
    ck_assert_int_eq(feed->phase, FEED_DONE);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, live_feeds_share_one_commit_when_the_timer_ends);
    tcase_add_test(tests, a_full_file_merges_no_more_until_its_commit_begins);
    tcase_add_test(tests, many_files_share_their_bars_and_chunks);
    tcase_add_test(tests, files_fold_no_further_ahead_while_many_bars_wait);
    tcase_add_test(tests, files_of_one_command_commit_in_their_order);
    tcase_add_test(tests, complete_files_share_a_commit_up_to_its_limit_of_bars);
    tcase_add_test(tests, a_shared_commit_does_not_pass_a_file_that_is_still_being_read);
    tcase_add_test(tests, an_atomic_feed_never_commits_a_part);
    tcase_add_test(tests, a_feed_that_claims_anothers_id_commits_early);
    tcase_add_test(tests, a_flood_leaves_chunks_for_a_quiet_connection);
    tcase_add_test(tests, a_failed_feed_ends_only_when_its_worker_lets_go);
    tcase_add_test(tests, a_stop_during_the_last_commit_does_not_undo_it);
}
