/* Time zones from the system's tzdata. */
#include "markets.h"
#include "model/zone.h"
#include "support.h"

#define HOUR_S 3600

static const struct {
    const char *zone, *change; /* In UTC. */
    int32_t before_s, after_s;
} changes[] = {
    {"America/New_York", "2025-03-09 07:00", -5 * HOUR_S, -4 * HOUR_S},
    {"America/New_York", "2025-11-02 06:00", -4 * HOUR_S, -5 * HOUR_S},
    {"America/New_York", "2100-03-14 07:00", -5 * HOUR_S, -4 * HOUR_S}, /* By the closing rule. */
    {"Europe/Dublin", "2025-03-30 01:00", 0, HOUR_S},
    {"Australia/Lord_Howe", "2025-04-05 15:00", 11 * HOUR_S, 10 * HOUR_S + 1800},
    {"-05:30", "2025-03-09 07:00", -5 * HOUR_S - 1800, -5 * HOUR_S - 1800},
};

START_TEST(an_offset_changes_at_the_second_that_the_law_says)
{
    struct zone *zone = zone_named(changes[_i].zone);
    ck_assert_int_eq(zone_offset(zone, utc_s(changes[_i].change) - 1), changes[_i].before_s);
    ck_assert_int_eq(zone_offset(zone, utc_s(changes[_i].change)), changes[_i].after_s);
    zone_destroy(zone);
}
END_TEST

static void assert_new_york_time(const char *local, const char *utc, enum local_kind expected)
{
    struct zone *zone = zone_named("America/New_York");
    enum local_kind kind;
    ck_assert_int_eq(zone_to_utc(zone, utc_s(local), &kind), utc_s(utc));
    ck_assert_int_eq(kind, expected);
    zone_destroy(zone);
}

START_TEST(a_local_time_that_occurs_twice_is_the_first)
{
    assert_new_york_time("2025-11-02 00:59:59", "2025-11-02 04:59:59", LOCAL_UNIQUE);
    assert_new_york_time("2025-11-02 01:00:00", "2025-11-02 05:00:00", LOCAL_REPEATED);
    assert_new_york_time("2025-11-02 01:59:59", "2025-11-02 05:59:59", LOCAL_REPEATED);
    assert_new_york_time("2025-11-02 02:00:00", "2025-11-02 07:00:00", LOCAL_UNIQUE);
}
END_TEST

START_TEST(a_local_time_that_is_skipped_moves_forward_by_the_gap)
{
    assert_new_york_time("2025-03-09 01:59:59", "2025-03-09 06:59:59", LOCAL_UNIQUE);
    assert_new_york_time("2025-03-09 02:00:00", "2025-03-09 07:00:00", LOCAL_SKIPPED);
    assert_new_york_time("2025-03-09 02:59:59", "2025-03-09 07:59:59", LOCAL_SKIPPED);
    assert_new_york_time("2025-03-09 03:00:00", "2025-03-09 07:00:00", LOCAL_UNIQUE);
}
END_TEST

START_TEST(a_saved_zone_loads_as_it_was)
{
    struct zone *zone = zone_named("Europe/London");
    struct buffer saved = {0};
    zone_save(zone, &saved);
    struct zone *loaded = zone_load("Europe/London", buffer_text(&saved));
    ck_assert(zone_equal(zone, loaded));
    ck_assert_int_eq(zone_offset(loaded, utc_s("2025-07-01")), HOUR_S);
    zone_destroy(loaded);
    zone_destroy(zone);
    buffer_release(&saved);
}
END_TEST

START_TEST(a_spliced_zone_keeps_the_older_past)
{
    struct zone *older = zone_named("Europe/London");
    struct zone *newer = zone_named("Asia/Tokyo");
    struct zone *spliced = zone_splice(older, newer, utc_s("2025-07-01"));
    ck_assert_int_eq(zone_offset(spliced, utc_s("2025-01-01")), 0);
    ck_assert_int_eq(zone_offset(spliced, utc_s("2025-07-01") - 1), HOUR_S);
    ck_assert_int_eq(zone_offset(spliced, utc_s("2025-07-01")), 9 * HOUR_S);
    ck_assert(!zone_equal(spliced, older) && !zone_equal(spliced, newer));
    zone_destroy(spliced);
    zone_destroy(newer);
    zone_destroy(older);
}
END_TEST

static const char *const unknown_names[] = {"",          "America/NewYork", "America",
                                            "localtime", "../zoneinfo/UTC", "+25:00"};

START_TEST(a_name_that_is_no_zone_is_refused)
{
    struct zone *zone = NULL;
    struct error err;
    ck_assert(!tzdata_load(unknown_names[_i], &zone, &err));
    ck_assert_int_eq(err.kind, ERROR_CONFIG);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, an_offset_changes_at_the_second_that_the_law_says, changes);
    tcase_add_test(tests, a_local_time_that_occurs_twice_is_the_first);
    tcase_add_test(tests, a_local_time_that_is_skipped_moves_forward_by_the_gap);
    tcase_add_test(tests, a_saved_zone_loads_as_it_was);
    tcase_add_test(tests, a_spliced_zone_keeps_the_older_past);
    add_table_test(tests, a_name_that_is_no_zone_is_refused, unknown_names);
}
