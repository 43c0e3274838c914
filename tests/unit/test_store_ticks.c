/* Kept ticks: their order, their way from the log into blocks, and their limits. */
#include <stdio.h>

#include "store/db/internal.h"
#include "store/ticks/cursor.h"
#include "stores.h"
#include "support.h"

static struct sender *keeping(struct sender *sender)
{
    sender->source.keeps_ticks = true;
    return sender;
}

static int64_t count_rows(struct fixture *db, const char *query)
{
    return sql_scalar(&db->store->sql, -1, query, "");
}

static void tend_all(struct fixture *db)
{
    struct error err;
    for (int steps = 0; store_ticks_need_upkeep(db->store); steps++) {
        ck_assert_msg(store_tend_ticks(db->store, &err), "%s", err.text);
        ck_assert_int_lt(steps, 1000);
    }
}

static void make_pass_due(struct fixture *db)
{
    db->store->ticks.log.oldest_s -= HOUR;
}

static void regroup_all(struct fixture *db)
{
    make_pass_due(db);
    tend_all(db);
    ck_assert_int_eq(count_rows(db, "SELECT count(*) FROM store_tick_log"), 0);
}

START_TEST(ticks_come_back_by_time_and_ties_by_id_or_arrival)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = keeping(add_connection(db));
    commit(live, TRADES({MONDAY + 9, 1, 1}, {MONDAY + 5, 2, 1}, {MONDAY, 7, 1, 8, "Y"}));
    commit(keeping(add_file(db, "a.csv")), TRADES({MONDAY + 5, 3, 1}, {TUESDAY, 4, 1}));
    commit(live, TRADES({MONDAY + 5, 5, 1}, {MONDAY, 6, 1, 2, "Y"}));
    for (int round = 0; round < 2; round++) {
        assert_ticks("X", "5 2 1\n5 3 1\n5 5 1\n9 1 1\n86400 4 1\n");
        assert_ticks("Y", "0 6 1\n0 7 1\n");
        regroup_all(db);
    }
    fixture_close(db);
}
END_TEST

START_TEST(an_id_does_not_put_a_tick_before_an_earlier_one_without)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(keeping(add_connection(db)), TRADES({MONDAY, 1, 1}));
    commit(keeping(add_connection(db)), TRADES({MONDAY, 3, 1, 6}, {MONDAY, 2, 1, 5}));
    assert_bars("X", "1d", "2025-01-06 00:00 1 3 1 3 3 3\n");
    assert_ticks("X", "0 1 1\n0 2 1\n0 3 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_tick_that_the_store_rejects_is_not_kept)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = keeping(add_connection(db));
    commit(live, TRADES({MONDAY, 1, 1, 1}));
    commit(live, TRADES({MONDAY + 1, 2, 1, 2}, {MONDAY + 2, 3, 1}, {MONDAY + 3, 4, 1, 3}));
    assert_ticks("X", "0 1 1\n1 2 1\n3 4 1\n");
    assert_refused(keeping(add_file(db, "a.csv")), TRADES({MONDAY + 4, 5, 1}), "have none");
    assert_ticks("X", "0 1 1\n1 2 1\n3 4 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_restart_in_the_middle_of_a_pass_neither_loses_nor_repeats_a_tick)
{
    enum { SYMBOLS = 600 };
    static char names[SYMBOLS][8];
    static struct trade trades[SYMBOLS];
    for (int i = 0; i < SYMBOLS; i++) {
        snprintf(names[i], sizeof names[i], "S%d", i);
        trades[i] = (struct trade){MONDAY, 1, 1, .symbol = names[i]};
    }
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = keeping(add_connection(db));
    commit(live, (struct trades){trades, SYMBOLS});
    make_pass_due(db);
    ck_assert(store_tend_ticks(db->store, &live->err));
    ck_assert(store_ticks_need_upkeep(db->store));
    commit(live, TRADES({MONDAY + 1, 2, 1, .symbol = "S0"}, {MONDAY + 1, 2, 1, .symbol = "S599"}));
    fixture_close(db);

    db = fixture_open(DB_PATH);
    commit(keeping(add_connection(db)), TRADES({MONDAY + 2, 3, 1, .symbol = "S0"}));
    for (int round = 0; round < 2; round++) {
        assert_ticks("S0", "0 1 1\n1 2 1\n2 3 1\n");
        assert_ticks("S599", "0 1 1\n1 2 1\n");
        regroup_all(db);
    }
    ck_assert_int_eq(count_rows(db, "SELECT count(*) FROM store_tick_blocks"), SYMBOLS);
    ck_assert_int_eq(count_rows(db, "SELECT sum(count) FROM store_tick_totals"), SYMBOLS + 3);
    fixture_close(db);
}
END_TEST

static void grow_older(struct fixture *db, int64_t seconds)
{
    static const char *const updates[] = {"UPDATE store_tick_days SET arrived_s = arrived_s - ?",
                                          "UPDATE store_tick_blocks SET arrived_s = arrived_s - ?"};
    regroup_all(db);
    sql_run(&db->store->sql, updates[1], "i", seconds);
    sql_run(&db->store->sql, updates[0], "i", seconds);
}

START_TEST(a_day_of_live_ticks_is_dropped_some_time_after_its_last_arrived)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = keeping(add_connection(db));
    commit(live, TRADES({MONDAY, 1, 1}, {TUESDAY, 2, 1}));
    commit(keeping(add_file(db, "a.csv")), TRADES({WEDNESDAY, 3, 1}));
    grow_older(db, 8 * DAY_S);
    commit(live, TRADES({MONDAY + 1, 4, 1}));
    store_limit_ticks(db->store, (struct tick_limits){true, 7 * DAY_S, INT64_MAX});
    tend_all(db);
    assert_ticks("X", "0 1 1\n1 4 1\n172800 3 1\n");
    assert_bars("X", "1d",
                "2025-01-06 00:00 1 4 1 4 2 2\n2025-01-07 00:00 2 2 2 2 1 1\n"
                "2025-01-08 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(the_oldest_days_of_live_ticks_go_first_to_stay_under_the_size)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(keeping(add_file(db, "a.csv")), TRADES({MONDAY, 9, 1, .symbol = "Y"}));
    commit(keeping(add_connection(db)), TRADES({WEDNESDAY, 3, 1}, {MONDAY, 1, 1}, {TUESDAY, 2, 1}));
    regroup_all(db);
    int64_t bytes = count_rows(db, "SELECT bytes FROM store_tick_totals WHERE expires");
    store_limit_ticks(db->store, (struct tick_limits){true, DAY_S, bytes - 1});
    tend_all(db);
    assert_ticks("X", "86400 2 1\n172800 3 1\n");
    assert_ticks("Y", "0 9 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(removing_a_range_of_time_spares_the_rest_of_its_blocks)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = keeping(add_connection(db));
    commit(live, TRADES({MONDAY, 1, 1}, {MONDAY + 1, 2, 1}, {TUESDAY, 3, 1}, {WEDNESDAY, 4, 1}));
    ck_assert(store_begin_writing(db->store, &live->err));
    ticks_remove(db->store, text_of("X"),
                 (struct time_range){(MONDAY + 1) * SECOND_NS, WEDNESDAY * SECOND_NS - 1});
    ck_assert(store_end_writing(db->store, _i == 0, &live->err) == (_i == 0));
    commit(live, TRADES({MONDAY + 2, 5, 1}));
    regroup_all(db);
    assert_ticks("X", _i == 0 ? "0 1 1\n2 5 1\n172800 4 1\n"
                              : "0 1 1\n1 2 1\n2 5 1\n86400 3 1\n172800 4 1\n");
    fixture_close(db);
}
END_TEST

/* Each tick's price is its place in the order of arrival. */
static void append_many(struct store *store, struct random *random, int count, int64_t jitter_ns)
{
    struct tick_list ticks = {0};
    struct buffer segments = {0};
    for (int i = 0; i < count; i++) {
        int64_t time_ns = MONDAY * SECOND_NS + i / 3 + random_below(random, jitter_ns);
        tick_list_keep(&ticks, &(struct tick){time_ns, 1, .close = i}, (uint32_t)i);
    }
    segments_encode(block_coder_segments(&store->ticks.coder), &ticks, NULL, ticks.count,
                    &segments);
    ticks_append(store, (struct block_source){text_of("X")}, buffer_text(&segments));
    buffer_release(&segments);
    tick_list_release(&ticks);
}

START_TEST(many_ticks_in_any_order_are_read_in_order_and_in_slices)
{
    static const int64_t jitters_ns[] = {1, 30000, 1000000, 2 * DAY_NS};
    enum { COUNT = 700000 };
    struct random random = random_for(_i);
    struct fixture *db = fixture_open(DB_PATH);
    struct store *store = db->store;
    struct error err;
    ck_assert(store_begin_writing(store, &err));
    append_many(store, &random, COUNT, jitters_ns[_i]);
    struct tick_cursor *cursor = tick_cursor_open(&store->sql, NULL, text_of("X"), ALL_TIMES);
    struct kept_tick last = {0};
    int64_t count = 0, misplaced = 0;
    for (const struct tick_list *ticks; (ticks = tick_cursor_next(cursor)) != NULL;) {
        ck_assert_uint_lt(ticks->count, COUNT);
        ck_assert_int_gt(ticks->items->time_ns, last.time_ns);
        for (size_t i = 0; i < ticks->count; last = ticks->items[i++], count++) {
            const struct kept_tick *tick = &ticks->items[i];
            misplaced += tick->time_ns < last.time_ns ||
                         (tick->time_ns == last.time_ns && tick->price <= last.price);
        }
    }
    tick_cursor_close(cursor);
    ck_assert(store_end_writing(store, true, &err));
    ck_assert_int_eq(count, COUNT);
    ck_assert_int_eq(misplaced, 0);
    fixture_close(db);
}
END_TEST

START_TEST(a_damaged_block_is_an_error_for_its_readers_only)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sql *sql = &db->store->sql;
    struct error err;
    commit(keeping(add_file(db, "a.csv")), TRADES({MONDAY, 1, 1}));
    sql_script(sql, "UPDATE store_tick_blocks SET data = "
                    "CAST(substr(data, 1, length(data) - 6) || zeroblob(6) AS BLOB)");
    commit(keeping(add_file(db, "b.csv")), TRADES({MONDAY + HOUR, 2, 1}));
    struct tick_cursor *cursor = tick_cursor_open(sql, NULL, text_of("X"), ALL_TIMES);
    ck_assert_ptr_null(tick_cursor_next(cursor));
    tick_cursor_close(cursor);
    ck_assert(!sql_check(sql, &err));
    assert_contains(err.text, "kept ticks are damaged");
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ticks_come_back_by_time_and_ties_by_id_or_arrival);
    tcase_add_test(tests, an_id_does_not_put_a_tick_before_an_earlier_one_without);
    tcase_add_test(tests, a_tick_that_the_store_rejects_is_not_kept);
    tcase_add_test(tests, a_restart_in_the_middle_of_a_pass_neither_loses_nor_repeats_a_tick);
    tcase_add_test(tests, a_day_of_live_ticks_is_dropped_some_time_after_its_last_arrived);
    tcase_add_test(tests, the_oldest_days_of_live_ticks_go_first_to_stay_under_the_size);
    tcase_add_loop_test(tests, removing_a_range_of_time_spares_the_rest_of_its_blocks, 0, 2);
    tcase_add_loop_test(tests, many_ticks_in_any_order_are_read_in_order_and_in_slices, 0, 4);
    tcase_add_test(tests, a_damaged_block_is_an_error_for_its_readers_only);
}
