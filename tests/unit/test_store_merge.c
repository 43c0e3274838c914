/* Merging shards into one database. */
#include "markets.h"
#include "store/merge.h"
#include "stores.h"
#include "support.h"

#define TWO_MINUTES TRADES({MONDAY, 1, 1}, {MONDAY + MINUTE, 2, 1})

static void make_shard(const char *path, enum source_kind kind, const char *source,
                       struct trades trades)
{
    struct fixture *db = fixture_open(path);
    commit(add_sender(db, kind, source), trades);
    fixture_close(db);
}

static void make_shards(struct trades a, struct trades b)
{
    make_shard("a.db", SOURCE_FILE, "a.csv", a);
    make_shard("b.db", SOURCE_FILE, "b.csv", b);
}

static bool try_merge(bool add, struct error *err)
{
    struct merge_report report;
    write_file(DB_PATH, "");
    bool ok = merge_shards(DB_PATH, (char *[]){"a.db", "b.db"}, 2, add, &report, err);
    notices_truncate(&report.notices, 0);
    return ok;
}

static void merge(bool add)
{
    struct error err;
    ck_assert_msg(try_merge(add, &err), "%s", err.text);
}

static void assert_merge_refused(bool add)
{
    struct error err;
    ck_assert(!try_merge(add, &err));
    assert_contains(err.text, "a.db and b.db");
    ck_assert_int_eq(err.kind, ERROR_INPUT);
}

START_TEST(bars_of_two_shards_merge_by_event_time)
{
    make_shards(TRADES({MONDAY + 30, 5, 1}, {TUESDAY, 6, 1}),
                TRADES({MONDAY, 4, 2}, {MONDAY, 7, 1, .symbol = "Y"}));
    merge(false);
    assert_bars("X", "1d",
                "2025-01-06 00:00 4 5 4 5 3 2\n"
                "2025-01-07 00:00 6 6 6 6 1 1\n");
    assert_bars("Y", "1d", "2025-01-06 00:00 7 7 7 7 1 1\n");
}
END_TEST

START_TEST(among_equal_times_the_first_shard_opens_and_the_last_closes)
{
    make_shards(TRADES({MONDAY, 9, 1}), TRADES({MONDAY, 4, 1}));
    merge(false);
    assert_bars("X", "1m", "2025-01-06 00:00 9 9 4 4 2 2\n");
}
END_TEST

START_TEST(ids_and_positions_are_carried_over)
{
    make_shards(TRADES({MONDAY, .id = 1}), TRADES({MONDAY + 1, .id = 2}, {MONDAY + 2, .id = 5}));
    merge(false);
    struct fixture *db = fixture_open(DB_PATH);
    struct known_sources known = find_source(db, SOURCE_FILE, "b.csv");
    ck_assert_int_eq(known.items->position.lines, 2);
    assert_ids(db, (struct trade){MONDAY}, "1-2 5-5");
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(shards_that_repeat_each_others_bars_are_refused)
{
    make_shards(TWO_MINUTES, TWO_MINUTES);
    assert_merge_refused(false);
}
END_TEST

START_TEST(add_counts_shards_that_repeat_each_others_bars)
{
    make_shards(TWO_MINUTES, TWO_MINUTES);
    merge(true);
    assert_bars("X", "1d", "2025-01-06 00:00 1 2 1 2 4 4\n");
}
END_TEST

START_TEST(shards_that_share_a_trade_id_are_refused_even_with_add)
{
    make_shards(TRADES({MONDAY, .id = 1}), TRADES({MONDAY + HOUR, .id = 1}));
    assert_merge_refused(true);
}
END_TEST

START_TEST(shards_that_share_a_named_stream_are_refused)
{
    make_shard("a.db", SOURCE_STREAM, "feed", TRADES({MONDAY}));
    make_shard("b.db", SOURCE_STREAM, "feed", TRADES({TUESDAY}));
    assert_merge_refused(true);
}
END_TEST

START_TEST(shards_with_different_markets_for_a_symbol_are_refused)
{
    make_shard("a.db", SOURCE_FILE, "a.csv", TRADES({MONDAY}));
    struct fixture *db = fixture_open("b.db");
    struct sender *file = add_file(db, "b.csv");
    file->rule.market = market_of_chicago();
    commit(file, TRADES({WEDNESDAY}));
    fixture_close(db);
    assert_merge_refused(true);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, bars_of_two_shards_merge_by_event_time);
    tcase_add_test(tests, among_equal_times_the_first_shard_opens_and_the_last_closes);
    tcase_add_test(tests, ids_and_positions_are_carried_over);
    tcase_add_test(tests, shards_that_repeat_each_others_bars_are_refused);
    tcase_add_test(tests, add_counts_shards_that_repeat_each_others_bars);
    tcase_add_test(tests, shards_that_share_a_trade_id_are_refused_even_with_add);
    tcase_add_test(tests, shards_that_share_a_named_stream_are_refused);
    tcase_add_test(tests, shards_with_different_markets_for_a_symbol_are_refused);
}
