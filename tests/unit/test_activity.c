/* Activity bars: their names, the rule that cuts them, and how the stored ones follow the ticks. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/db/internal.h"
#include "stores.h"
#include "support.h"

static struct activity activity_named(const char *name)
{
    struct activity activity;
    struct error err;
    ck_assert_msg(activity_parse(text_of(name), &activity, &err), "%s", err.text);
    return activity;
}

START_TEST(a_size_has_one_name_and_a_bad_one_is_refused)
{
    static const char *const bad[] = {"tick",
                                      "tick:",
                                      "tick:0",
                                      "tick:1.5",
                                      "volume:-1",
                                      "volume:.",
                                      "dollar:1e6",
                                      "ticks:100",
                                      "volume:0.0000000001",
                                      "dollar:1000000000000000000"};
    ck_assert_str_eq(activity_name(activity_named("tick:0100")).text, "tick:100");
    ck_assert_str_eq(activity_name(activity_named("volume:.50")).text, "volume:0.5");
    const char *largest = "dollar:999999999999999999.999999999";
    ck_assert_str_eq(activity_name(activity_named(largest)).text, largest);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_msg(!activity_parse(text_of(bad[i]), &(struct activity){0}, &(struct error){0}),
                      "%s", bad[i]);
    }
}
END_TEST

static const struct {
    const char *name;
    double price;
    uint64_t billionths;
    int64_t filled_by; /* 0 for never. */
} equal_trades[] = {
    {"volume:1", 5, BILLION / 10, 10},
    {"volume:1.000000001", 5, BILLION / 10, 11},
    {"dollar:1", 0.1, BILLION, 10},
    {"dollar:70000", 0.7, BILLION, 100000},
    {"dollar:115000000", 1.15, 100000000 * BILLION, 1},
    {"dollar:115000000.0001", 1.15, 100000000 * BILLION, 2},
    {"dollar:0.000000001", 1e-9, BILLION / 100, 100},
    {"dollar:100", -37.63, BILLION, 3},
    {"dollar:1", 1e300, BILLION, 1},
    {"dollar:1", 5, 0, 0},
    {"tick:3", 5, 0, 3},
};

START_TEST(a_bar_ends_with_the_trade_that_reaches_its_size_in_decimals)
{
    struct activity_cut cut = activity_cut_begin(activity_named(equal_trades[_i].name), 0);
    struct kept_tick tick = {.price = equal_trades[_i].price,
                             .size = {equal_trades[_i].billionths},
                             .tie_order = TIE_BY_ARRIVAL};
    while (!activity_cut_add(&cut, &tick) && cut.row.bar.count < 200000) {
    }
    ck_assert_int_eq(cut.row.place.is_full ? cut.row.bar.count : 0, equal_trades[_i].filled_by);
}
END_TEST

static struct sender *add_feed(struct fixture *db, const char *intervals)
{
    struct sender *sender = add_connection(db);
    sender->source.keeps_ticks = true;
    set_intervals(sender, intervals);
    return sender;
}

static int finish_pending(struct fixture *db)
{
    struct error err;
    int steps = 0;
    for (; store_is_building(db->store); steps++) {
        ck_assert_msg(store_build_history(db->store, &err), "%s", err.text);
        ck_assert_int_lt(steps, 1000);
    }
    return steps;
}

static void assert_stored(struct fixture *db, const char *interval, const char *expected)
{
    struct sql *sql = &db->store->sql;
    sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT group_concat(bar, '') FROM (SELECT printf('%d: %d %d %d %d;', number, "
                  "open, close, volume, count) AS bar FROM activity_bars WHERE interval = ? "
                  "ORDER BY day, number)",
                  "s", interval);
    ck_assert(sql_row(sql, row));
    ck_assert_str_eq(sql_text(row, 0).length > 0 ? sql_string(row, 0) : "", expected);
    sqlite3_reset(row);
}

static int64_t count_stored(struct fixture *db)
{
    return sql_scalar(&db->store->sql, -1, "SELECT total(count) FROM activity_bars", "");
}

/* Prices rise in the order of arrival. */
static int compare_trades(const void *first, const void *second)
{
    const struct trade *a = first;
    const struct trade *b = second;
    return a->time_s != b->time_s ? ORDER(a->time_s, b->time_s)
           : a->id != b->id       ? ORDER(a->id, b->id)
                                  : ORDER(a->price, b->price);
}

static void assert_reference(struct fixture *db, struct trade *trades, size_t count,
                             const char *interval)
{
    struct activity activity = activity_named(interval);
    struct buffer expected = {0};
    uint64_t volume = 0, sum = 0;
    int number = 0;
    qsort(trades, count, sizeof *trades, compare_trades);
    for (size_t i = 0, first = 0; i < count; i++) {
        volume += trades[i].size;
        sum += activity.kind == ACTIVITY_TICK     ? 1
               : activity.kind == ACTIVITY_VOLUME ? trades[i].size
                                                  : trades[i].size * (uint64_t)trades[i].price;
        bool ends_day = i + 1 == count || trades[i + 1].time_s / DAY_S != trades[i].time_s / DAY_S;
        if (sum >= activity.units || ends_day) {
            buffer_printf(&expected, "%d: %g %g %" PRIu64 " %zu;", ++number, trades[first].price,
                          trades[i].price, volume, i + 1 - first);
            first = i + 1;
            volume = sum = 0;
            number = ends_day ? 0 : number;
        }
    }
    assert_stored(db, interval, buffer_string(&expected));
    buffer_release(&expected);
}

static bool shrink_tick(void *price, struct tick_list *ticks)
{
    for (size_t i = 0; i < ticks->count; i++) {
        if (ticks->items[i].price == *(double *)price) {
            ticks->items[i].size = volume_of(1, 0);
            return true;
        }
    }
    return false;
}

static void set_size_to_one(struct fixture *db, struct trade *trade)
{
    struct error err;
    int64_t time_ns = trade->time_s * SECOND_NS;
    ck_assert(store_begin_writing(db->store, &err));
    ticks_edit(db->store, text_of("X"), (struct time_range){time_ns, time_ns}, shrink_tick,
               &trade->price);
    ck_assert_msg(store_end_writing(db->store, true, &err), "%s", err.text);
    trade->size = 1;
}

START_TEST(each_commit_leaves_the_bars_of_all_ticks_so_far)
{
    static const char *const names[] = {"tick:1", "tick:7", "volume:60", "dollar:20000"};
    struct random random = random_for(_i);
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *feed = add_feed(db, "tick:1,tick:7,volume:60,dollar:20000");
    struct trade trades[600];
    size_t count = 0;
    for (int64_t now_s = TUESDAY - 40; count < 300;) {
        size_t added = (size_t)random_below(&random, 12) + 1;
        for (size_t i = count; i < count + added; i++) {
            now_s += random_below(&random, 4) == 0;
            int64_t late_s = random_below(&random, 12) == 0 ? random_below(&random, 20) : 0;
            trades[i] =
                (struct trade){now_s - late_s, (double)i, (uint64_t)random_below(&random, 9),
                               _i % 2 == 0 ? 0 : (int64_t)(i ^ 5) + 1};
        }
        commit(feed, (struct trades){trades + count, added});
        count += added;
        if (random_below(&random, 5) == 0) {
            set_size_to_one(db, &trades[random_below(&random, (int64_t)count)]);
        }
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            assert_reference(db, trades, count, names[i]);
        }
    }
    fixture_close(db);
}
END_TEST

static bool add_count(void *sum, const struct row *row)
{
    *(int64_t *)sum += row->bar.count;
    return true;
}

static int64_t count_read(const char *interval)
{
    struct query *query = query_of("X");
    struct bars_wanted wanted = {{.activity = activity_named(interval)}, INT64_MIN, INT64_MAX};
    struct error err;
    int64_t sum = 0;
    ck_assert_msg(query_bars(query, &wanted, add_count, &sum, &err), "%s", err.text);
    query_destroy(query);
    return sum;
}

START_TEST(a_long_recut_is_left_to_steps_that_outlast_a_restart)
{
    enum { COUNT = 200000 };
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *feed = add_feed(db, "tick:1000");
    struct trade *trades = memory_new(COUNT + 1, sizeof *trades);
    for (int i = 0; i < COUNT; i++) {
        trades[i] = (struct trade){MONDAY + i / 7, i, 1};
    }
    trades[COUNT] = (struct trade){MONDAY + 400, COUNT, 1};
    commit(feed, (struct trades){trades, COUNT});
    ck_assert_int_eq(count_stored(db), COUNT);
    commit(feed, (struct trades){trades + COUNT, 1});
    ck_assert_int_eq(count_stored(db), 2000);
    ck_assert_int_eq(count_read("tick:1000"), COUNT + 1);
    fixture_close(db);
    db = fixture_open(DB_PATH);
    ck_assert_int_eq(finish_pending(db), 2);
    assert_reference(db, trades, COUNT + 1, "tick:1000");
    fixture_close(db);
    free(trades);
}
END_TEST

static void expire_ticks(struct fixture *db)
{
    struct error err;
    store_limit_ticks(db->store, (struct tick_limits){.are_set = true});
    while (store_ticks_need_upkeep(db->store)) {
        ck_assert_msg(store_tend_ticks(db->store, &err), "%s", err.text);
    }
    assert_ticks("X", "");
}

START_TEST(bars_outlive_their_ticks_until_a_late_one_would_make_them_wrong)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *feed = add_feed(db, "tick:2");
    commit(feed, TRADES({MONDAY + 1, 1, 1}, {MONDAY + 3, 2, 1}, {MONDAY + 5, 3, 1}));
    expire_ticks(db);
    ck_assert_int_eq(count_read("tick:2"), 3);
    commit(feed, TRADES({MONDAY + 6, 4, 1}, {TUESDAY, 5, 1}));
    assert_stored(db, "tick:2", "1: 1 2 2 2;2: 3 4 2 2;1: 5 5 1 1;");
    commit(feed, TRADES({MONDAY + 2, 6, 1}));
    commit(feed, TRADES({MONDAY + 9, 7, 1}));
    assert_stored(db, "tick:2", "1: 5 5 1 1;");
    fixture_close(db);
}
END_TEST

START_TEST(a_day_that_gets_a_tick_which_is_not_kept_has_no_bars)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_feed(db, "tick:2"), TRADES({MONDAY, 1, 1}, {TUESDAY, 2, 1}));
    assert_refused(add_file(db, "a.csv"), TRADES({MONDAY + 1, 3, 1}), "give --keep-ticks");
    commit(add_connection(db), TRADES({MONDAY + 1, 3, 1}));
    assert_stored(db, "tick:2", "1: 2 2 1 1;");
    fixture_close(db);
}
END_TEST

START_TEST(a_tick_with_an_id_closes_a_bar_after_an_earlier_tie_without_one)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *feed = add_feed(db, "tick:9");
    commit(feed, TRADES({MONDAY, 1, 1}, {MONDAY + 1, 2, 1}));
    commit(feed, TRADES({MONDAY + 1, 3, 1, 7}));
    assert_stored(db, "tick:9", "1: 1 3 3 3;");
    fixture_close(db);
}
END_TEST

START_TEST(damaged_ticks_cost_their_day_its_bars_and_fail_no_commit)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    file->source.keeps_ticks = true;
    set_intervals(file, "tick:1");
    commit(file, TRADES({MONDAY + 5, 1, 1}, {TUESDAY, 2, 1}));
    sql_script(&db->store->sql, "UPDATE store_tick_blocks SET data = x'00'");
    commit(add_feed(db, "1d"), TRADES({MONDAY, 3, 1}));
    assert_stored(db, "tick:1", "1: 2 2 1 1;");
    fixture_close(db);
}
END_TEST

START_TEST(a_new_series_takes_its_history_from_kept_ticks_and_retention_drops_it)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_feed(db, "1m"), TRADES({MONDAY, 1, 1}, {MONDAY + 1, 2, 1}, {TUESDAY, 3, 1}));
    commit(add_feed(db, "volume:2"), TRADES({TUESDAY + 1, 4, 5}));
    ck_assert_int_eq(finish_pending(db), 0);
    assert_stored(db, "volume:2", "1: 1 2 2 2;1: 3 4 6 2;");
    set_retention(db, "volume:2:1d");
    sweep_all(db);
    commit(add_feed(db, "volume:2"), TRADES({TUESDAY + 2, 5, 5}));
    assert_stored(db, "volume:2", "");
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_size_has_one_name_and_a_bad_one_is_refused);
    add_table_test(tests, a_bar_ends_with_the_trade_that_reaches_its_size_in_decimals,
                   equal_trades);
    tcase_add_loop_test(tests, each_commit_leaves_the_bars_of_all_ticks_so_far, 0, 6);
    tcase_add_test(tests, a_long_recut_is_left_to_steps_that_outlast_a_restart);
    tcase_add_test(tests, bars_outlive_their_ticks_until_a_late_one_would_make_them_wrong);
    tcase_add_test(tests, a_day_that_gets_a_tick_which_is_not_kept_has_no_bars);
    tcase_add_test(tests, a_tick_with_an_id_closes_a_bar_after_an_earlier_tie_without_one);
    tcase_add_test(tests, damaged_ticks_cost_their_day_its_bars_and_fail_no_commit);
    tcase_add_test(tests, a_new_series_takes_its_history_from_kept_ticks_and_retention_drops_it);
}
