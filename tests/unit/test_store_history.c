/* A new interval's history, while it is being built and afterwards. */
#include <stdlib.h>

#include "base/memory.h"
#include "store/bars/build.h"
#include "store/merge.h"
#include "store/repair.h"
#include "stores.h"
#include "support.h"

#define DAYS 40
#define DAY_MINUTES 1440
#define MINUTES (DAYS * DAY_MINUTES)
#define LATE_S (MONDAY + 30 * 24 * HOUR) /* Beyond the first step. */

/* Has a tick in each minute, and then one more with the new intervals. */
static struct fixture *begin_building_with(const char *intervals, bool keeps_ticks)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct trade *trades = memory_new(MINUTES, sizeof *trades);
    for (int i = 0; i < MINUTES; i++) {
        trades[i] = (struct trade){MONDAY + i * MINUTE, 1 + i % 7, 1};
    }
    struct sender *file = add_file(db, "old");
    file->source.keeps_ticks = keeps_ticks;
    set_intervals(file, "1m");
    commit(file, (struct trades){trades, MINUTES});
    free(trades);
    struct sender *live = add_connection(db);
    set_intervals(live, intervals);
    commit(live, TRADES({MONDAY + MINUTES * MINUTE - 1, 9, 1}));
    ck_assert(store_is_building(db->store));
    return db;
}

static struct fixture *begin_building(const char *intervals)
{
    return begin_building_with(intervals, false);
}

static int finish_building(struct fixture *db)
{
    struct error err;
    int steps = 0;
    for (; store_is_building(db->store); steps++) {
        ck_assert_msg(store_build_history(db->store, &err), "%s", err.text);
    }
    return steps;
}

static int64_t ask(const char *path, const char *text, const char *interval)
{
    struct sql sql;
    sql_open(&sql, path, SQLITE_OPEN_READONLY);
    int64_t answer = sql_scalar(&sql, -1, text, "s", interval);
    ck_assert(sql_check(&sql, &(struct error){0}));
    sql_close(&sql);
    return answer;
}

/* Every stored bar of the interval agrees with its minutes. Returns their ticks. */
static int64_t count_in_whole_bars(const char *path, const char *interval)
{
    /* The origin is a Monday, so that it suits weeks too. */
    const char *wrong =
        "SELECT count(*) FROM (SELECT count, high, volume, last_ns FROM bars WHERE interval = ?1 "
        "EXCEPT SELECT sum(count), max(high), sum(volume), max(last_ns) FROM bars WHERE interval = "
        "'1m' "
        "GROUP BY (start_s - 4 * 86400) / (SELECT max(end_s - start_s) FROM bars WHERE interval = "
        "?1))";
    ck_assert_int_eq(ask(path, wrong, interval), 0);
    return ask(path, "SELECT sum(count) FROM bars WHERE interval = ?", interval);
}

START_TEST(steps_are_bounded_and_go_on_after_a_restart)
{
    struct fixture *db = begin_building("5m");
    ck_assert_int_lt(count_in_whole_bars(DB_PATH, "5m"), HISTORY_STEP_ROWS + 20);
    fixture_close(db);
    db = fixture_open(DB_PATH);
    ck_assert_int_eq(finish_building(db), MINUTES / HISTORY_STEP_ROWS);
    ck_assert_int_eq(count_in_whole_bars(DB_PATH, "5m"), MINUTES + 1);
    fixture_close(db);
}
END_TEST

START_TEST(a_late_tick_gets_a_whole_bar_and_counts_once)
{
    static const char *const intervals[] = {"5m", "1h", "1d", "1w"};
    struct fixture *db = begin_building("5m,1h,1d,1w");
    commit(add_connection(db), TRADES({LATE_S + 1, 50, 3}, {MONDAY + 1, 60, 1}));
    for (size_t i = 0; i < COUNT_OF(intervals); i++) {
        ck_assert_int_lt(count_in_whole_bars(DB_PATH, intervals[i]), MINUTES);
    }
    finish_building(db);
    for (size_t i = 0; i < COUNT_OF(intervals); i++) {
        ck_assert_int_eq(count_in_whole_bars(DB_PATH, intervals[i]), MINUTES + 3);
    }
    fixture_close(db);
}
END_TEST

START_TEST(a_query_gives_the_bars_that_are_not_built_yet)
{
    struct fixture *db = begin_building("5m");
    struct bars_wanted wanted = all_bars("5m");
    wanted.from_s = LATE_S;
    wanted.to_s = LATE_S + 5 * MINUTE;
    assert_wanted_bars("X", wanted, "2025-02-05 00:00 4 7 1 1 5 5\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_merge_makes_the_bars_that_a_shard_has_not_built)
{
    fixture_close(begin_building("5m,1h"));
    struct merge_report report;
    struct error err;
    write_file("merged.db", "");
    ck_assert_msg(merge_shards("merged.db", (char *[]){DB_PATH}, 1, false, &report, &err), "%s",
                  err.text);
    ck_assert_int_eq(count_in_whole_bars("merged.db", "5m"), MINUTES + 1);
    ck_assert_int_eq(count_in_whole_bars("merged.db", "1h"), MINUTES + 1);
}
END_TEST

START_TEST(a_day_that_is_deleted_meanwhile_stays_deleted)
{
    struct fixture *db = begin_building("5m,1d,1w");
    struct repair *repair;
    struct error err;
    int32_t date = day_of("2025-02-05");
    ck_assert(repair_create(db->store, &repair, &err));
    ck_assert(repair_plan_deletion(repair, "X", (struct date_range){date, date}, false, &err));
    ck_assert_int_eq(repair_plan(repair)->items->stored_ticks, DAY_MINUTES);
    while (!repair_is_done(repair)) {
        ck_assert_msg(repair_step(repair, NULL, &err), "%s", err.text);
    }
    repair_destroy(repair);
    finish_building(db);
    ck_assert_int_eq(count_in_whole_bars(DB_PATH, "5m"), MINUTES + 1 - DAY_MINUTES);
    ck_assert_int_eq(count_in_whole_bars(DB_PATH, "1w"), MINUTES + 1 - DAY_MINUTES);
    fixture_close(db);
}
END_TEST

START_TEST(finer_bars_expire_only_after_the_history_is_built)
{
    struct fixture *db = begin_building("5m");
    set_retention(db, "1m:1d");
    sweep_all(db);
    finish_building(db);
    sweep_all(db);
    const char *ticks = "SELECT total(count) FROM bars WHERE interval = ?";
    ck_assert_int_eq(ask(DB_PATH, ticks, "5m"), MINUTES + 1);
    ck_assert_int_eq(ask(DB_PATH, ticks, "1m"), 0);
    fixture_close(db);
}
END_TEST

START_TEST(a_history_that_cannot_be_built_is_given_up)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    set_intervals(live, "1m");
    commit(live, TRADES({LATE_S, 1, UINT64_C(3) << 61}, {LATE_S + MINUTE, 1, UINT64_C(3) << 61}));
    fixture_close(db);
    db = begin_building("5m");
    struct error err;
    while (store_build_history(db->store, &err)) {
        ck_assert(store_is_building(db->store));
    }
    ck_assert_ptr_nonnull(strstr(err.text, "2^63"));
    ck_assert(!store_is_building(db->store));
    fixture_close(db);
}
END_TEST

/* Each bar of 30s has one tick of the file. None of the connections' ticks is kept. */
START_TEST(kept_ticks_give_whole_bars_across_late_ticks_and_a_restart)
{
    struct fixture *db = begin_building_with("30s", true);
    int64_t last_s = LATE_S + 10 * MINUTE;
    commit(add_connection(db), TRADES({LATE_S + 1, 50, 3}));
    commit(add_connection(db), TRADES({last_s + 1, 60, 1}));
    struct bars_wanted wanted = all_bars("30s");
    wanted.from_s = last_s - MINUTE;
    wanted.to_s = last_s + 1;
    const char *expected = "2025-02-05 00:09 6 6 6 6 1 1\n2025-02-05 00:10 7 60 7 60 2 2\n";
    assert_wanted_bars("X", wanted, expected);
    const char *total = "SELECT sum(count) FROM bars WHERE interval = ?";
    ck_assert_int_lt(ask(DB_PATH, total, "30s"), HISTORY_STEP_ROWS + 20);
    fixture_close(db);
    db = fixture_open(DB_PATH);
    ck_assert_int_gt(finish_building(db), 1);
    assert_wanted_bars("X", wanted, expected);
    ck_assert_int_eq(ask(DB_PATH, total, "30s"), MINUTES + 3);
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, kept_ticks_give_whole_bars_across_late_ticks_and_a_restart);
    tcase_add_test(tests, steps_are_bounded_and_go_on_after_a_restart);
    tcase_add_test(tests, a_late_tick_gets_a_whole_bar_and_counts_once);
    tcase_add_test(tests, a_query_gives_the_bars_that_are_not_built_yet);
    tcase_add_test(tests, a_merge_makes_the_bars_that_a_shard_has_not_built);
    tcase_add_test(tests, a_day_that_is_deleted_meanwhile_stays_deleted);
    tcase_add_test(tests, finer_bars_expire_only_after_the_history_is_built);
    tcase_add_test(tests, a_history_that_cannot_be_built_is_given_up);
}
