/* Reading bars, symbols and gaps. */
#include <inttypes.h>

#include "markets.h"
#include "stores.h"
#include "support.h"

#define FOUR_DAYS                                                                                  \
    TRADES({MONDAY, 1, 1}, {TUESDAY, 2, 1}, {WEDNESDAY, 3, 1}, {WEDNESDAY + DAY_S, 4, 1})

static struct bars_wanted filled(const char *interval)
{
    struct bars_wanted wanted = all_bars(interval);
    wanted.fill = true;
    return wanted;
}

START_TEST(a_multiple_is_built_from_a_stored_interval)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"),
           TRADES({MONDAY, 2, 1}, {MONDAY + 14 * MINUTE, 1, 1}, {MONDAY + 15 * MINUTE, 3, 1}));
    assert_bars("X", "15m",
                "2025-01-06 00:00 2 2 1 1 2 2\n"
                "2025-01-06 00:15 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(an_interval_that_is_no_multiple_is_an_error)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), FOUR_DAYS);
    struct query *query = query_of("X");
    struct bars_wanted wanted = all_bars("90s");
    struct page page = {.limit = 1};
    struct error err;
    ck_assert(!query_oldest(query, &wanted, &page, &err));
    assert_contains(err.text, "not a multiple");
    page_release(&page);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

START_TEST(a_range_takes_the_bars_that_start_in_it)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), FOUR_DAYS);
    assert_wanted_bars("X", (struct bars_wanted){INTERVAL_DAY, TUESDAY, WEDNESDAY},
                       "2025-01-07 00:00 2 2 2 2 1 1\n");
    assert_wanted_bars("X", (struct bars_wanted){INTERVAL_DAY, TUESDAY + 1, WEDNESDAY + 1},
                       "2025-01-08 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_range_that_ends_inside_a_multiple_gives_all_of_it)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), FOUR_DAYS);
    assert_wanted_bars("X", (struct bars_wanted){interval_named("1w"), MONDAY, TUESDAY},
                       "2025-01-06 00:00 1 4 1 4 4 4\n");
    fixture_close(db);
}
END_TEST

START_TEST(filling_repeats_the_close_on_trading_days_only)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    file->rule.market = market_of_new_york();
    commit(file, TRADES({utc_s("2025-07-02 15:00"), 5, 1}, {utc_s("2025-07-02 16:00"), 6, 1},
                        {utc_s("2025-07-07 15:00"), 7, 1}));
    assert_wanted_bars("X", filled("1d"),
                       "2025-07-02 13:30 5 6 5 6 2 2\n"
                       "2025-07-03 13:30 6 6 6 6 0 0\n"
                       "2025-07-07 13:30 7 7 7 7 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(filling_carries_a_price_into_the_range_and_stops_at_the_present)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, 5, 1}));
    assert_wanted_bars(
        "X",
        (struct bars_wanted){INTERVAL_DAY, TUESDAY, utc_s("2025-02-01"), true, WEDNESDAY + HOUR},
        "2025-01-07 00:00 5 5 5 5 0 0\n"
        "2025-01-08 00:00 5 5 5 5 0 0\n");
    fixture_close(db);
}
END_TEST

START_TEST(pages_go_forward_from_the_oldest_bar)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), FOUR_DAYS);
    struct query *query = query_of("X");
    struct bars_wanted wanted = all_bars("1d");
    struct page page = {.limit = 2};
    ck_assert(query_oldest(query, &wanted, &page, &(struct error){0}));
    ck_assert(page.count == 2 && page.rows[0].bar.open == 1 && page.more);
    wanted.from_s = page.next_key;
    ck_assert(query_oldest(query, &wanted, &page, &(struct error){0}));
    ck_assert(page.count == 2 && page.rows[0].bar.open == 3 && !page.more);
    page_release(&page);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

START_TEST(pages_go_back_from_the_newest_bar)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), FOUR_DAYS);
    struct query *query = query_of("X");
    struct bars_wanted wanted = all_bars("1d");
    struct page page = {.limit = 3};
    ck_assert(query_newest(query, &wanted, &page, &(struct error){0}));
    ck_assert(page.count == 3 && page.rows[0].bar.open == 2 && page.more);
    wanted.to_s = page.next_key;
    ck_assert(query_newest(query, &wanted, &page, &(struct error){0}));
    ck_assert(page.count == 1 && page.rows[0].bar.open == 1 && !page.more);
    page_release(&page);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

START_TEST(a_query_sees_later_commits_only_after_it_ends_its_snapshot)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY}));
    struct query *query = query_of("X");
    struct bars_wanted wanted = all_bars("1d");
    struct page page = {.limit = 9};
    commit(live, TRADES({TUESDAY}));
    ck_assert(query_oldest(query, &wanted, &page, &live->err) && page.count == 1);
    query_end(query);
    ck_assert(query_choose(query, "X", &live->err));
    ck_assert(query_oldest(query, &wanted, &page, &live->err) && page.count == 2);
    page_release(&page);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

static bool show_symbol(void *shown, const struct symbol_summary *summary)
{
    buffer_printf(shown, "%s %g %g\n", summary->symbol, summary->last, summary->previous_close);
    return true;
}

static const struct {
    const char *after, *search, *expected;
} searches[] = {
    {"", "", "BTCEUR 3 nan\nBTCUSD 2 1\nETHUSD 4 nan\n"},
    {"BTCEUR", "", "BTCUSD 2 1\nETHUSD 4 nan\n"},
    {"", "eur", "BTCEUR 3 nan\n"},
    {"", "%", ""},
};

START_TEST(symbols_are_searched_in_order_of_name_with_their_last_prices)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"),
           TRADES({MONDAY, 4, .symbol = "ETHUSD"}, {MONDAY, 1, .symbol = "BTCUSD"},
                  {TUESDAY, 2, .symbol = "BTCUSD"}, {MONDAY, 3, .symbol = "BTCEUR"}));
    struct query *query = NULL;
    struct buffer shown = {0};
    struct error err;
    ck_assert(query_open(DB_PATH, &query, &err));
    ck_assert(
        query_symbols(query, searches[_i].after, searches[_i].search, show_symbol, &shown, &err));
    ck_assert_str_eq(buffer_string(&shown), searches[_i].expected);
    buffer_release(&shown);
    query_destroy(query);
    fixture_close(db);
}
END_TEST

static void show_ids(void *shown, const struct gap *gap)
{
    buffer_printf(shown, "%" PRId64 "-%" PRId64 "\n", gap->first, gap->last);
}

static void assert_id_gaps(const char *expected)
{
    struct query *query = query_of("X");
    struct buffer shown = {0};
    struct gap_search search = {DATE_FIRST, DATE_LAST, show_ids, &shown};
    ck_assert(query_has_ids(query) && query_id_gaps(query, &search, &(struct error){0}));
    ck_assert_str_eq(buffer_string(&shown), expected);
    buffer_release(&shown);
    query_destroy(query);
}

START_TEST(missing_ids_are_found_within_and_between_days)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 5}, {MONDAY, .id = 7}, {WEDNESDAY, .id = 20}));
    assert_id_gaps("6-6\n8-19\n");
    fixture_close(db);
}
END_TEST

START_TEST(ids_that_restart_each_day_are_searched_day_by_day)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1}, {MONDAY, .id = 2}, {TUESDAY, .id = 1},
                                     {TUESDAY, .id = 4}, {WEDNESDAY, .id = 50}));
    assert_id_gaps("2-3\n");
    fixture_close(db);
}
END_TEST

START_TEST(one_venues_ids_do_not_fill_the_gaps_of_another)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1, .venue = 7}, {MONDAY, .id = 2, .venue = 8},
                                     {MONDAY, .id = 3, .venue = 7}));
    assert_id_gaps("2-2\n");
    fixture_close(db);
}
END_TEST

static void show_times(void *shown, const struct gap *gap)
{
    buffer_printf(shown, "%s %s\n", date_format_time(gap->first, 'T').text,
                  date_format_time(gap->last, 'T').text);
}

static void assert_time_gaps(int64_t least_s, const char *expected)
{
    struct query *query = query_of("X");
    struct buffer shown = {0};
    struct gap_search search = {DATE_FIRST, DATE_LAST, show_times, &shown};
    struct interval used;
    ck_assert(
        query_time_gaps(query, &search, least_s, utc_s("2026-01-01"), &used, &(struct error){0}));
    ck_assert_str_eq(buffer_string(&shown), expected);
    buffer_release(&shown);
    query_destroy(query);
}

START_TEST(only_a_silence_longer_than_the_limit_is_a_gap)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY}, {MONDAY + 6 * MINUTE}, {MONDAY + 13 * MINUTE}));
    assert_time_gaps(5 * MINUTE, "2025-01-06T00:07:00 2025-01-06T00:13:00\n");
    fixture_close(db);
}
END_TEST

START_TEST(nights_holidays_and_weekends_are_no_gaps)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    file->rule.market = market_of_new_york();
    commit(file, TRADES({utc_s("2025-07-03 16:59")}, {utc_s("2025-07-07 14:00")}));
    assert_time_gaps(0, "2025-07-07T13:30:00 2025-07-07T14:00:00\n");
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_multiple_is_built_from_a_stored_interval);
    tcase_add_test(tests, an_interval_that_is_no_multiple_is_an_error);
    tcase_add_test(tests, a_range_takes_the_bars_that_start_in_it);
    tcase_add_test(tests, a_range_that_ends_inside_a_multiple_gives_all_of_it);
    tcase_add_test(tests, filling_repeats_the_close_on_trading_days_only);
    tcase_add_test(tests, filling_carries_a_price_into_the_range_and_stops_at_the_present);
    tcase_add_test(tests, pages_go_forward_from_the_oldest_bar);
    tcase_add_test(tests, pages_go_back_from_the_newest_bar);
    tcase_add_test(tests, a_query_sees_later_commits_only_after_it_ends_its_snapshot);
    add_table_test(tests, symbols_are_searched_in_order_of_name_with_their_last_prices, searches);
    tcase_add_test(tests, missing_ids_are_found_within_and_between_days);
    tcase_add_test(tests, ids_that_restart_each_day_are_searched_day_by_day);
    tcase_add_test(tests, one_venues_ids_do_not_fill_the_gaps_of_another);
    tcase_add_test(tests, only_a_silence_longer_than_the_limit_is_a_gap);
    tcase_add_test(tests, nights_holidays_and_weekends_are_no_gaps);
}
