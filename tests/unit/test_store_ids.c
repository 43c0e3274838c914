/* The trade ids that the store keeps, and their conflicts. */
#include "stores.h"
#include "support.h"

START_TEST(the_ids_of_every_commit_are_found_again)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live,
           TRADES({MONDAY, .id = 1}, {MONDAY, .id = 2}, {MONDAY, .id = 4}, {MONDAY, .id = 9}));
    assert_ids(db, (struct trade){MONDAY}, "1-2 4-4 9-9");
    commit(live, TRADES({MONDAY, .id = 3}, {MONDAY, .id = 8}));
    assert_ids(db, (struct trade){MONDAY}, "1-4 8-9");
    fixture_close(db);
}
END_TEST

START_TEST(an_id_belongs_to_one_symbol_and_day)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_connection(db),
           TRADES({MONDAY, .id = 1}, {TUESDAY, .id = 2}, {MONDAY, .id = 3, .symbol = "Y"}));
    assert_ids(db, (struct trade){MONDAY}, "1-1");
    assert_ids(db, (struct trade){TUESDAY}, "2-2");
    assert_ids(db, (struct trade){MONDAY, .symbol = "Y"}, "3-3");
    assert_ids(db, (struct trade){WEDNESDAY}, "");
    fixture_close(db);
}
END_TEST

START_TEST(venues_number_apart_and_an_id_without_one_matches_any)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, .id = 1, .venue = 7}, {MONDAY, .id = 3, .venue = 8}));
    commit(live, TRADES({MONDAY, .id = 5}));
    assert_ids(db, (struct trade){MONDAY, .venue = 7}, "1-1 5-5");
    assert_ids(db, (struct trade){MONDAY, .venue = 8}, "3-3 5-5");
    assert_ids(db, (struct trade){MONDAY}, "1-1 3-3 5-5");
    fixture_close(db);
}
END_TEST

START_TEST(a_symbol_remembers_that_it_keeps_ids_and_on_which_days)
{
    struct fixture *db = fixture_open(DB_PATH);
    ck_assert(!store_dedups_any(db->store));
    commit(add_connection(db), TRADES({MONDAY, .id = 1}, {MONDAY, .symbol = "Y"}));
    fixture_close(db);
    db = fixture_open(DB_PATH);
    ck_assert(store_dedups(db->store, text_of("X")) && !store_dedups(db->store, text_of("Y")));
    ck_assert(store_day_keeps_ids(db->store, text_of("X"), day_of("2025-01-06")));
    ck_assert(!store_day_keeps_ids(db->store, text_of("X"), day_of("2025-01-07")));
    fixture_close(db);
}
END_TEST

START_TEST(ids_order_equal_times_across_commits)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 20, 1, 2}));
    commit(live, TRADES({MONDAY, 30, 1, 3}));
    commit(live, TRADES({MONDAY, 10, 1, 1}));
    assert_bars("X", "1m", "2025-01-06 00:00 10 30 10 30 3 3\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_file_without_ids_is_refused_on_a_day_that_has_them_all)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1, 1}));
    struct sender *plain = add_file(db, "b");
    assert_refused(plain, TRADES({MONDAY + HOUR, 2, 1}), "deduplicated by trade id on 2025-01-06");
    commit(plain, TRADES({TUESDAY, 2, 1}));
    fixture_close(db);
}
END_TEST

START_TEST(a_source_whose_ids_are_optional_may_add_ticks_without_one)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 1, 1, 1}));
    live->batch.ids_are_optional = true;
    commit(live, TRADES({MONDAY + 1, 2, 1}));
    assert_bars("X", "1d", "2025-01-06 00:00 1 2 1 2 2 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(only_the_conflicting_ticks_of_a_connection_are_rejected)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 1, 1, 1}));
    commit(live, TRADES({MONDAY + 1, 9, 1}, {MONDAY + 2, 2, 1, 2}));
    ck_assert_int_eq(live->position.counts.of[VERDICT_REJECTED], 1);
    assert_bars("X", "1d", "2025-01-06 00:00 1 2 1 2 2 2\n");
    assert_ids(db, (struct trade){MONDAY}, "1-2");
    fixture_close(db);
}
END_TEST

START_TEST(a_jetstream_source_is_held_up_by_a_conflict_and_loses_no_tick)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_connection(db), TRADES({MONDAY, 1, 1, 1}));
    struct sender *broker = add_sender(db, SOURCE_JETSTREAM, "ticks");
    broker->source.share = (struct stream_subject){"TICKS", "ticks.>"};
    assert_refused(broker, TRADES({MONDAY + 1, 9, 1}), "deduplicated");
    fixture_close(db);
}
END_TEST

START_TEST(a_day_holds_one_kind_of_id)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1, .id_kind = ID_KIND_TRADE}));
    struct sender *other = add_file(db, "b");
    assert_refused(other, TRADES({MONDAY, .id = 2, .id_kind = ID_KIND_AGGREGATE}),
                   "numbered apart");
    commit(other, TRADES({TUESDAY, .id = 2, .id_kind = ID_KIND_AGGREGATE}));
    fixture_close(db);
}
END_TEST

START_TEST(an_id_of_no_kind_matches_both_kinds)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1}));
    assert_ids(db, (struct trade){MONDAY, .id_kind = ID_KIND_TRADE}, "1-1");
    assert_ids(db, (struct trade){MONDAY, .id_kind = ID_KIND_AGGREGATE}, "1-1");
    fixture_close(db);
}
END_TEST

START_TEST(a_failed_commit_keeps_no_ids)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    struct stop stop = {0};
    stop_request(&stop);
    file->source.stop = &stop;
    assert_refused(file, TRADES({MONDAY, .id = 1}), "stopping");
    assert_ids(db, (struct trade){MONDAY}, "");
    ck_assert(!store_dedups(db->store, text_of("X")));
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_ids_of_every_commit_are_found_again);
    tcase_add_test(tests, an_id_belongs_to_one_symbol_and_day);
    tcase_add_test(tests, venues_number_apart_and_an_id_without_one_matches_any);
    tcase_add_test(tests, a_symbol_remembers_that_it_keeps_ids_and_on_which_days);
    tcase_add_test(tests, ids_order_equal_times_across_commits);
    tcase_add_test(tests, a_file_without_ids_is_refused_on_a_day_that_has_them_all);
    tcase_add_test(tests, a_source_whose_ids_are_optional_may_add_ticks_without_one);
    tcase_add_test(tests, only_the_conflicting_ticks_of_a_connection_are_rejected);
    tcase_add_test(tests, a_jetstream_source_is_held_up_by_a_conflict_and_loses_no_tick);
    tcase_add_test(tests, a_day_holds_one_kind_of_id);
    tcase_add_test(tests, an_id_of_no_kind_matches_both_kinds);
    tcase_add_test(tests, a_failed_commit_keeps_no_ids);
}
