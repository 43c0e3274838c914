/* Deleting and replacing trading days. */
#include "base/clock.h"
#include "store/repair.h"
#include "stores.h"
#include "support.h"

#define MONDAYS_BAR "2025-01-06 00:00 1 1 1 1 1 1\n"
#define WEDNESDAYS_BAR "2025-01-08 00:00 3 3 3 3 1 1\n"

/* Tuesday has three ticks, and the other days one. */
static struct sender *import_three_days(struct fixture *db)
{
    struct sender *file = add_file(db, "week.csv");
    set_intervals(file, "1m,1w");
    commit(file, TRADES({MONDAY, 1, 1}, {TUESDAY, 2, 1}, {TUESDAY + 1, 99, 1},
                        {TUESDAY + HOUR, 2, 1}, {WEDNESDAY, 3, 1}, {TUESDAY, 7, 1, .symbol = "Y"}));
    return file;
}

static struct repair *plan_deletion(struct fixture *db, struct date_range days, bool forgets_symbol)
{
    struct repair *repair = NULL;
    struct error err;
    ck_assert_msg(repair_create(db->store, &repair, &err) &&
                      repair_plan_deletion(repair, "X", days, forgets_symbol, &err),
                  "%s", err.text);
    return repair;
}

static struct repair *plan_deleting_tuesday(struct fixture *db)
{
    return plan_deletion(db, (struct date_range){day_of("2025-01-07"), day_of("2025-01-07")},
                         false);
}

static struct repair *plan_replacement(struct fixture *db, struct trades trades)
{
    struct repair *repair = NULL;
    struct sender *file = add_file(db, "fixed.csv");
    ck_assert(repair_create(db->store, &repair, &file->err));
    ck_assert(repair_open_stage(repair, &default_store_settings, &file->store, &file->err));
    commit(file, trades);
    ck_assert_msg(repair_plan_replacement(repair, &file->rules,
                                          (struct replacement_terms){clock_wall_ns()}, &file->err),
                  "%s", file->err.text);
    return repair;
}

static void carry_out(struct repair *repair)
{
    struct error err;
    while (!repair_is_done(repair)) {
        ck_assert_msg(repair_step(repair, NULL, &err), "%s", err.text);
    }
    repair_destroy(repair);
}

START_TEST(deleting_a_day_leaves_other_days_and_symbols)
{
    struct fixture *db = fixture_open(DB_PATH);
    import_three_days(db);
    carry_out(plan_deleting_tuesday(db));
    assert_bars("X", "1m", MONDAYS_BAR WEDNESDAYS_BAR);
    assert_bars("X", "1d", MONDAYS_BAR WEDNESDAYS_BAR);
    assert_bars("Y", "1d", "2025-01-07 00:00 7 7 7 7 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(deleting_a_day_rebuilds_its_week)
{
    struct fixture *db = fixture_open(DB_PATH);
    import_three_days(db);
    carry_out(plan_deleting_tuesday(db));
    assert_bars("X", "1w", "2025-01-06 00:00 1 3 1 3 2 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(deleting_a_day_drops_its_ids)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_connection(db), TRADES({MONDAY, .id = 1}, {TUESDAY, .id = 2}));
    carry_out(plan_deleting_tuesday(db));
    assert_ids(db, (struct trade){MONDAY}, "1-1");
    assert_ids(db, (struct trade){TUESDAY}, "");
    fixture_close(db);
}
END_TEST

START_TEST(a_live_feed_does_not_bring_back_a_deleted_bar)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({TUESDAY, 99, 1}));
    carry_out(plan_deleting_tuesday(db));
    commit(live, TRADES({TUESDAY + 1, 2, 1}));
    assert_bars("X", "1m", "2025-01-07 00:00 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(deleting_a_symbol_forgets_that_it_kept_ids)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_connection(db), TRADES({MONDAY, .id = 1}));
    carry_out(plan_deletion(db, (struct date_range){DATE_FIRST, DATE_LAST}, true));
    assert_unknown("X");
    ck_assert(!store_dedups(db->store, text_of("X")));
    fixture_close(db);
}
END_TEST

START_TEST(a_file_stays_known_with_the_days_that_were_deleted)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = import_three_days(db);
    struct file_history fate = {0};
    carry_out(plan_deleting_tuesday(db));
    ck_assert(store_read_history(db->store, file->position.source_id, &fate, &file->err));
    assert_contains(buffer_string(&fate.losses), "X on 2025-01-07 was deleted");
    ck_assert(!fate.replaced);
    buffer_release(&fate.losses);
    fixture_close(db);
}
END_TEST

START_TEST(a_stopped_repair_changes_nothing)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct stop stop = {0};
    commit(add_file(db, "a"), TRADES({TUESDAY, 2, 1}));
    struct repair *repair = plan_deleting_tuesday(db);
    stop_request(&stop);
    ck_assert(!repair_step(repair, &stop, &(struct error){0}));
    repair_destroy(repair);
    assert_bars("X", "1d", "2025-01-07 00:00 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_plan_counts_days_and_ticks_and_changes_nothing)
{
    struct fixture *db = fixture_open(DB_PATH);
    import_three_days(db);
    struct repair *repair =
        plan_replacement(db, TRADES({TUESDAY}, {TUESDAY + 1}, {utc_s("2025-01-09")}));
    const struct repair_preview *plan = repair_plan(repair);
    ck_assert(plan->symbols.count == 1 && plan->days_needing_force == 0);
    ck_assert(plan->items->days == 2 && plan->items->new_days == 1);
    ck_assert(plan->items->stored_ticks == 3 && plan->items->new_ticks == 3);
    repair_destroy(repair);
    assert_bars("X", "1w", "2025-01-06 00:00 1 99 1 3 5 5\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_replacement_rebuilds_whole_days_in_every_interval)
{
    struct fixture *db = fixture_open(DB_PATH);
    import_three_days(db);
    carry_out(plan_replacement(db, TRADES({TUESDAY, 2, 1}, {TUESDAY + 1, 4, 1})));
    assert_bars("X", "1m", MONDAYS_BAR "2025-01-07 00:00 2 4 2 4 2 2\n" WEDNESDAYS_BAR);
    assert_bars("X", "1w", "2025-01-06 00:00 1 4 1 3 4 4\n");
    assert_bars("Y", "1d", "2025-01-07 00:00 7 7 7 7 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_replaced_day_has_the_ids_of_the_new_input)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1}, {MONDAY, .id = 2}, {MONDAY, .id = 3}));
    carry_out(plan_replacement(db, TRADES({MONDAY, .id = 1}, {MONDAY, .id = 3})));
    assert_ids(db, (struct trade){MONDAY}, "1-1 3-3");
    fixture_close(db);
}
END_TEST

START_TEST(the_file_that_first_gave_a_replaced_day_is_marked)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = import_three_days(db);
    struct file_history fate = {0};
    carry_out(plan_replacement(db, TRADES({MONDAY, 5, 1})));
    ck_assert(store_read_history(db->store, file->position.source_id, &fate, &file->err));
    ck_assert(fate.replaced && !fate.half_replaced);
    buffer_release(&fate.losses);
    fixture_close(db);
}
END_TEST

START_TEST(keeping_fewer_than_half_of_a_days_ticks_needs_force)
{
    struct fixture *db = fixture_open(DB_PATH);
    import_three_days(db);
    struct repair *repair = plan_replacement(db, TRADES({TUESDAY, 2, 1}));
    ck_assert_uint_eq(repair_plan(repair)->days_needing_force, 1);
    assert_contains(repair_plan(repair)->force_reason.text, "3 ticks on 2025-01-07");
    repair_destroy(repair);
    fixture_close(db);
}
END_TEST

START_TEST(replacing_a_day_that_keeps_ids_by_input_without_them_needs_force)
{
    struct fixture *db = fixture_open(DB_PATH);
    commit(add_file(db, "a"), TRADES({MONDAY, .id = 1}));
    struct repair *repair = plan_replacement(db, TRADES({MONDAY}));
    ck_assert_uint_eq(repair_plan(repair)->days_needing_force, 1);
    assert_contains(repair_plan(repair)->force_reason.text, "no ids");
    repair_destroy(repair);
    fixture_close(db);
}
END_TEST

START_TEST(an_import_that_began_before_a_replacement_cannot_add_to_its_days)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *slow = add_file(db, "slow.csv");
    carry_out(plan_replacement(db, TRADES({MONDAY, 1, 1})));
    assert_refused(slow, TRADES({MONDAY + HOUR, 2, 1}), "replaced while it was being read");
    commit(slow, TRADES({TUESDAY, 2, 1}));
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, deleting_a_day_leaves_other_days_and_symbols);
    tcase_add_test(tests, deleting_a_day_rebuilds_its_week);
    tcase_add_test(tests, deleting_a_day_drops_its_ids);
    tcase_add_test(tests, a_live_feed_does_not_bring_back_a_deleted_bar);
    tcase_add_test(tests, deleting_a_symbol_forgets_that_it_kept_ids);
    tcase_add_test(tests, a_file_stays_known_with_the_days_that_were_deleted);
    tcase_add_test(tests, a_stopped_repair_changes_nothing);
    tcase_add_test(tests, a_plan_counts_days_and_ticks_and_changes_nothing);
    tcase_add_test(tests, a_replacement_rebuilds_whole_days_in_every_interval);
    tcase_add_test(tests, a_replaced_day_has_the_ids_of_the_new_input);
    tcase_add_test(tests, the_file_that_first_gave_a_replaced_day_is_marked);
    tcase_add_test(tests, keeping_fewer_than_half_of_a_days_ticks_needs_force);
    tcase_add_test(tests, replacing_a_day_that_keeps_ids_by_input_without_them_needs_force);
    tcase_add_test(tests, an_import_that_began_before_a_replacement_cannot_add_to_its_days);
}
