/* What commits make of bars, and what a failed commit leaves. */
#include <unistd.h>

#include "markets.h"
#include "store/database.h"
#include "stores.h"
#include "support.h"

#define HUGE_SIZE (UINT64_C(6) << 60) /* Two of these pass 2^63. */

/* A live source's newest bars are kept apart from the history, so both ways are tested. */
static const enum source_kind kinds[] = {SOURCE_FILE, SOURCE_CONNECTION};

START_TEST(a_commit_fills_minutes_hours_and_days)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_sender(db, kinds[_i], "a"),
           TRADES({MONDAY, 5, 1}, {MONDAY + 59, 7, 2}, {MONDAY + 60, 3, 4}, {MONDAY + HOUR, 6, 8}));
    assert_bars("X", "1m",
                "2025-01-06 00:00 5 7 5 7 3 2\n"
                "2025-01-06 00:01 3 3 3 3 4 1\n"
                "2025-01-06 01:00 6 6 6 6 8 1\n");
    assert_bars("X", "1h",
                "2025-01-06 00:00 5 7 3 3 7 3\n"
                "2025-01-06 01:00 6 6 6 6 8 1\n");
    assert_bars("X", "1d", "2025-01-06 00:00 5 7 3 6 15 4\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_later_commit_merges_into_a_stored_bar_by_event_time)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, kinds[_i], "a");
    commit(sender, TRADES({MONDAY + 20, 5, 1}, {MONDAY + 40, 6, 1}));
    commit(sender, TRADES({MONDAY + 10, 4, 1}, {MONDAY + 30, 9, 1}));
    assert_bars("X", "1m", "2025-01-06 00:00 4 9 4 6 4 4\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_late_tick_reaches_a_bar_of_an_earlier_day)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, kinds[_i], "a");
    commit(sender, TRADES({MONDAY, 5, 1}));
    commit(sender, TRADES({WEDNESDAY, 6, 1}));
    commit(sender, TRADES({MONDAY + 1, 2, 1}));
    assert_bars("X", "1d",
                "2025-01-06 00:00 5 5 2 2 2 2\n"
                "2025-01-08 00:00 6 6 6 6 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(bars_go_on_after_the_store_is_opened_again)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_sender(db, kinds[_i], "a"), TRADES({MONDAY, 5, 1}));
    fixture_close(db);
    db = fixture_open(DB_PATH);
    commit(add_sender(db, kinds[_i], "b"), TRADES({MONDAY + 1, 6, 2}));
    assert_bars("X", "1m", "2025-01-06 00:00 5 6 5 6 3 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(symbols_that_differ_in_case_have_their_own_bars)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"),
           TRADES({MONDAY, 1, 1, .symbol = "ab"}, {MONDAY, 2, 1, .symbol = "AB"}));
    assert_bars("ab", "1d", "2025-01-06 00:00 1 1 1 1 1 1\n");
    assert_bars("AB", "1d", "2025-01-06 00:00 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(notional_sides_and_times_are_kept_across_commits)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, kinds[_i], "a");
    commit(sender,
           TRADES({MONDAY + 5, 10, 1, .side = SIDE_BUY}, {MONDAY + 6, 20, 2, .side = SIDE_SELL}));
    commit(sender, TRADES({MONDAY + 7, 30, 4, .side = SIDE_BUY}, {MONDAY + 8, 40, 8}));
    struct query *query = query_of("X");
    struct bars_wanted wanted = all_bars("1d");
    struct page page = {.limit = 1};
    ck_assert(query_oldest(query, &wanted, &page, &(struct error){0}));
    const struct bar *bar = &page.rows[0].bar;
    ck_assert(bar->notional == 10 + 40 + 120 + 320);
    ck_assert(bar->buy.low == 5 * BILLION && bar->sell.low == 2 * BILLION);
    ck_assert(bar->first_ns == (MONDAY + 5) * SECOND_NS &&
              bar->last_ns == (MONDAY + 8) * SECOND_NS);
    page_release(&page);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

START_TEST(weeks_and_months_roll_up_across_commits)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, kinds[_i], "a");
    set_intervals(sender, "1w,1mo");
    commit(sender, TRADES({utc_s("2025-01-31"), 1, 1}));
    commit(sender, TRADES({utc_s("2025-02-02"), 2, 1}, {utc_s("2025-02-03"), 3, 1}));
    assert_bars("X", "1w",
                "2025-01-27 00:00 1 2 1 2 2 2\n"
                "2025-02-03 00:00 3 3 3 3 1 1\n");
    assert_bars("X", "1mo",
                "2025-01-01 00:00 1 1 1 1 1 1\n"
                "2025-02-01 00:00 2 3 2 3 2 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(an_added_interval_is_built_from_a_finer_one)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}, {MONDAY + 4 * MINUTE, 2, 1}));
    struct sender *later = add_file(db, "b");
    set_intervals(later, "5m");
    commit(later, TRADES({TUESDAY, 3, 1}));
    ck_assert(has_notice(&later->notices, NOTICE_BUILT));
    assert_bars("X", "5m",
                "2025-01-06 00:00 1 2 1 2 2 2\n"
                "2025-01-07 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(an_added_interval_that_nothing_nests_in_has_no_history)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}));
    struct sender *later = add_file(db, "b");
    set_intervals(later, "90s");
    commit(later, TRADES({TUESDAY, 3, 1}));
    ck_assert(has_notice(&later->notices, NOTICE_STARTS_NOW));
    assert_bars("X", "90s", "2025-01-07 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(ticks_outside_the_session_are_counted_and_left_out)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    file->rule.market = market_of_new_york();
    commit(file, TRADES({MONDAY + 14 * HOUR, 1, 1}, {MONDAY + 15 * HOUR, 2, 1},
                        {MONDAY + 21 * HOUR, 3, 1}));
    ck_assert_int_eq(file->position.counts.of[VERDICT_ACCEPTED], 1);
    ck_assert_int_eq(file->position.counts.of[VERDICT_OUTSIDE], 2);
    assert_bars("X", "1d", "2025-01-06 14:30 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_symbol_keeps_its_market_for_sources_that_name_none)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    file->rule.market = market_of_chicago();
    commit(file, TRADES({MONDAY, 1, 1}));
    fixture_close(db);
    db = fixture_open(DB_PATH);
    commit(add_connection(db), TRADES({MONDAY + 23 * HOUR, 2, 1}));
    assert_bars("X", "1d",
                "2025-01-05 23:00 1 1 1 1 1 1\n"
                "2025-01-06 23:00 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_market_that_cuts_a_stored_day_differently_is_refused)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}));
    struct sender *later = add_file(db, "b");
    later->rule.market = market_of_chicago();
    assert_refused(later, TRADES({TUESDAY, 2, 1}), "X is stored with");
    assert_bars("X", "1d", "2025-01-06 00:00 1 1 1 1 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_refused_file_leaves_no_bar_of_any_symbol)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 1, 1}));
    assert_refused(add_file(db, "b"),
                   TRADES({MONDAY + 1, 2, 1}, {MONDAY, 1, 1, .symbol = "NEW"},
                          {MONDAY, 1, HUGE_SIZE, .symbol = "BIG"},
                          {MONDAY + 1, 1, HUGE_SIZE, .symbol = "BIG"}),
                   "2^63");
    assert_bars("X", "1d", "2025-01-06 00:00 1 1 1 1 1 1\n");
    assert_unknown("NEW");
    fixture_close(db);
}
END_TEST

START_TEST(a_withdrawn_commit_leaves_nothing_for_the_next_to_find)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *sender = add_sender(db, kinds[_i], "a");
    struct stop stop = {0};
    commit(sender, TRADES({MONDAY, 1, 1}));
    stop_request(&stop);
    sender->source.stop = &stop;
    assert_refused(sender, TRADES({MONDAY + 1, 99, 1}, {MONDAY, 1, 1, .symbol = "NEW"}),
                   "stopping");
    sender->source.stop = NULL;
    commit(sender, TRADES({MONDAY + 2, 2, 1}, {MONDAY, 3, 1, .symbol = "NEW"}));
    assert_bars("X", "1m", "2025-01-06 00:00 1 2 1 2 2 2\n");
    assert_bars("NEW", "1m", "2025-01-06 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(deliveries_of_one_commit_fail_together)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct trades good = TRADES({MONDAY, 1, 1, .symbol = "GOOD"});
    struct trades bad = TRADES({MONDAY, 1, HUGE_SIZE}, {MONDAY + 1, 1, HUGE_SIZE});
    struct delivery *deliveries[] = {prepare(add_file(db, "a"), good),
                                     prepare(add_file(db, "b"), bad)};
    ck_assert(!store_commit(db->store, deliveries, 2, &(struct error){0}));
    assert_unknown("GOOD");
    fixture_close(db);
}
END_TEST

START_TEST(a_live_tick_that_would_overflow_a_volume_is_rejected_alone)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 1, HUGE_SIZE}, {MONDAY + 1, 9, HUGE_SIZE}, {MONDAY + 2, 2, 0}));
    ck_assert_int_eq(live->position.counts.of[VERDICT_REJECTED], 1);
    ck_assert_int_eq(live->delivery.rejects.items[0].line, 2);
    assert_bars("X", "1d", "2025-01-06 00:00 1 2 1 2 6.91753e+18 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_symbol_beyond_the_limit_is_refused_and_the_others_go_on)
{
    struct fixture *db = fixture_open(DB_PATH);
    store_configure(db->store, &(struct store_settings){default_store_settings.wal_limit_bytes, 1});
    struct sender *file = add_file(db, "a");
    commit(file, TRADES({MONDAY, 1, 1}));
    assert_refused(file, TRADES({MONDAY, 1, 1, .symbol = "Y"}), "--max-symbols 1");
    commit(file, TRADES({TUESDAY, 1, 1}));
    fixture_close(db);
}
END_TEST

static void note_times(void *noted, const struct symbols *symbols, const struct time_range *times)
{
    ck_assert_uint_eq(symbols->count, 1);
    time_range_widen(noted, times[0].from_ns, times[0].to_ns);
}

START_TEST(an_observer_hears_only_of_what_was_committed)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct time_range noted = NO_TIMES;
    store_observe(db->store, (struct store_observer){note_times, &noted});
    commit(add_file(db, "a"), TRADES({MONDAY + 9, 1, 1}, {MONDAY + 3, 1, 1}));
    assert_refused(add_file(db, "b"), TRADES({TUESDAY, 1, HUGE_SIZE}, {TUESDAY + 1, 1, HUGE_SIZE}),
                   "2^63");
    ck_assert(noted.from_ns == (MONDAY + 3) * SECOND_NS && noted.to_ns == (MONDAY + 9) * SECOND_NS);
    fixture_close(db);
}
END_TEST

START_TEST(commits_fail_once_the_database_has_been_deleted)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    ck_assert(store_probe(db->store));
    ck_assert_int_eq(unlink(DB_PATH), 0);
    ck_assert(!try_commit(live, TRADES({MONDAY, 1, 1})));
    ck_assert(!store_probe(db->store));
    fixture_close(db);
}
END_TEST

START_TEST(a_copy_has_the_live_bars_too)
{
    struct fixture *db = fixture_open("original.db");
    struct error err;
    commit(add_connection(db), TRADES({MONDAY, 1, 1}));
    write_file(DB_PATH, "");
    ck_assert_msg(database_copy("original.db", DB_PATH, &err), "%s", err.text);
    assert_bars("X", "1m", "2025-01-06 00:00 1 1 1 1 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_file_that_is_no_database_fails_the_check)
{
    write_file(DB_PATH, "time,price\n1736121600,1\n");
    ck_assert(!database_check(DB_PATH, NULL, &(struct error){0}));
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, a_commit_fills_minutes_hours_and_days, kinds);
    add_table_test(tests, a_later_commit_merges_into_a_stored_bar_by_event_time, kinds);
    add_table_test(tests, a_late_tick_reaches_a_bar_of_an_earlier_day, kinds);
    add_table_test(tests, bars_go_on_after_the_store_is_opened_again, kinds);
    tcase_add_test(tests, symbols_that_differ_in_case_have_their_own_bars);
    add_table_test(tests, notional_sides_and_times_are_kept_across_commits, kinds);
    add_table_test(tests, weeks_and_months_roll_up_across_commits, kinds);
    tcase_add_test(tests, an_added_interval_is_built_from_a_finer_one);
    tcase_add_test(tests, an_added_interval_that_nothing_nests_in_has_no_history);
    tcase_add_test(tests, ticks_outside_the_session_are_counted_and_left_out);
    tcase_add_test(tests, a_symbol_keeps_its_market_for_sources_that_name_none);
    tcase_add_test(tests, a_market_that_cuts_a_stored_day_differently_is_refused);
    tcase_add_test(tests, a_refused_file_leaves_no_bar_of_any_symbol);
    add_table_test(tests, a_withdrawn_commit_leaves_nothing_for_the_next_to_find, kinds);
    tcase_add_test(tests, deliveries_of_one_commit_fail_together);
    tcase_add_test(tests, a_live_tick_that_would_overflow_a_volume_is_rejected_alone);
    tcase_add_test(tests, a_symbol_beyond_the_limit_is_refused_and_the_others_go_on);
    tcase_add_test(tests, an_observer_hears_only_of_what_was_committed);
    tcase_add_test(tests, commits_fail_once_the_database_has_been_deleted);
    tcase_add_test(tests, a_copy_has_the_live_bars_too);
    tcase_add_test(tests, a_file_that_is_no_database_fails_the_check);
}
