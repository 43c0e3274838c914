/* Input without ids that meets stored bars. */
#include "markets.h"
#include "stores.h"
#include "support.h"

#define THREE_MINUTES TRADES({MONDAY, 1, 1}, {MONDAY + MINUTE, 2, 1}, {MONDAY + 2 * MINUTE, 3, 1})
#define COUNTED_ONCE "2025-01-06 00:00 1 3 1 3 3 3\n"
#define COUNTED_TWICE "2025-01-06 00:00 1 3 1 3 6 6\n"

static const enum source_kind judged_kinds[] = {SOURCE_FILE, SOURCE_PIPE};
static const enum source_kind live_kinds[] = {SOURCE_STREAM, SOURCE_CONNECTION};

static struct sender *add_minute_records(struct fixture *db, const char *name)
{
    struct sender *file = add_file(db, name);
    file->source.has_records = true;
    file->source.span = interval_named("1m");
    return file;
}

START_TEST(an_import_that_repeats_stored_bars_is_refused)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "first.csv"), THREE_MINUTES);
    assert_refused(add_sender(db, judged_kinds[_i], "again"), THREE_MINUTES,
                   "first.csv gave those already");
    assert_bars("X", "1d", COUNTED_ONCE);
    fixture_close(db);
}
END_TEST

START_TEST(a_file_that_repeats_some_bars_and_goes_on_is_refused)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), THREE_MINUTES);
    assert_refused(add_file(db, "b"),
                   TRADES({MONDAY + MINUTE, 2, 1}, {MONDAY + 2 * MINUTE, 3, 1}, {TUESDAY, 4, 1}),
                   "repeats the stored trades of X on 2025-01-06");
    assert_bars("X", "1d", COUNTED_ONCE);
    fixture_close(db);
}
END_TEST

START_TEST(a_file_that_repeats_a_live_feed_is_refused)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_connection(db), THREE_MINUTES);
    assert_refused(add_file(db, "a"), THREE_MINUTES, "repeats the stored trades");
    fixture_close(db);
}
END_TEST

START_TEST(add_counts_a_repeat)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), THREE_MINUTES);
    struct sender *again = add_file(db, "b");
    again->source.add = true;
    commit(again, THREE_MINUTES);
    assert_bars("X", "1d", COUNTED_TWICE);
    fixture_close(db);
}
END_TEST

START_TEST(a_live_feed_is_never_compared)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), THREE_MINUTES);
    commit(add_sender(db, live_kinds[_i], "b"), THREE_MINUTES);
    assert_bars("X", "1d", COUNTED_TWICE);
    fixture_close(db);
}
END_TEST

START_TEST(a_source_is_not_compared_with_its_own_commits)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, judged_kinds[_i], "a");
    commit(sender, THREE_MINUTES);
    commit(sender, THREE_MINUTES);
    assert_bars("X", "1d", COUNTED_TWICE);
    fixture_close(db);
}
END_TEST

START_TEST(other_ticks_of_the_same_time_are_added_with_a_warning)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}, {MONDAY + 30, 2, 1}));
    struct sender *other = add_file(db, "b");
    commit(other, TRADES({MONDAY + 10, 5, 1}, {MONDAY + 40, 6, 1}));
    ck_assert(has_notice(&other->notices, NOTICE_OVERLAP));
    assert_bars("X", "1d", "2025-01-06 00:00 1 6 1 6 4 4\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_file_that_follows_another_within_a_bar_gets_no_warning)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}, {MONDAY + 10, 2, 1}));
    struct sender *next = add_file(db, "b");
    commit(next, TRADES({MONDAY + 20, 3, 1}, {MONDAY + 30, 4, 1}));
    ck_assert_uint_eq(next->notices.count, 0);
    fixture_close(db);
}
END_TEST

START_TEST(one_equal_bar_among_different_ones_is_taken_for_chance)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), THREE_MINUTES);
    commit(add_file(db, "b"),
           TRADES({MONDAY + 1, 7, 1}, {MONDAY + MINUTE, 2, 1}, {MONDAY + 2 * MINUTE + 1, 8, 1}));
    assert_bars("X", "1d", "2025-01-06 00:00 1 8 1 8 6 6\n");
    fixture_close(db);
}
END_TEST

START_TEST(equal_bars_with_other_ids_are_other_trades)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1, 1}, {MONDAY + MINUTE, 2, 1, 2}));
    commit(add_file(db, "b"), TRADES({MONDAY, 1, 1, 3}, {MONDAY + MINUTE, 2, 1, 4}));
    assert_bars("X", "1d", "2025-01-06 00:00 1 2 1 2 4 4\n");
    fixture_close(db);
}
END_TEST

START_TEST(ohlc_records_for_a_time_that_has_ticks_are_refused)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "ticks.csv"), TRADES({MONDAY + 30, 1, 1}));
    assert_refused(add_minute_records(db, "bars.csv"), TRADES({MONDAY, 5, 9}),
                   "which ticks.csv gave already");
    fixture_close(db);
}
END_TEST

START_TEST(ticks_are_refused_until_the_last_ohlc_record_ends)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_minute_records(db, "bars.csv"), TRADES({MONDAY, 5, 9}));
    struct sender *ticks = add_file(db, "ticks.csv");
    assert_refused(ticks, TRADES({MONDAY + 59, 1, 1}), "for which bars.csv gave OHLC records");
    commit(ticks, TRADES({MONDAY + 60, 1, 1}));
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, an_import_that_repeats_stored_bars_is_refused, judged_kinds);
    tcase_add_test(tests, a_file_that_repeats_some_bars_and_goes_on_is_refused);
    tcase_add_test(tests, a_file_that_repeats_a_live_feed_is_refused);
    tcase_add_test(tests, add_counts_a_repeat);
    add_table_test(tests, a_live_feed_is_never_compared, live_kinds);
    add_table_test(tests, a_source_is_not_compared_with_its_own_commits, judged_kinds);
    tcase_add_test(tests, other_ticks_of_the_same_time_are_added_with_a_warning);
    tcase_add_test(tests, a_file_that_follows_another_within_a_bar_gets_no_warning);
    tcase_add_test(tests, one_equal_bar_among_different_ones_is_taken_for_chance);
    tcase_add_test(tests, equal_bars_with_other_ids_are_other_trades);
    tcase_add_test(tests, ohlc_records_for_a_time_that_has_ticks_are_refused);
    tcase_add_test(tests, ticks_are_refused_until_the_last_ohlc_record_ends);
}
