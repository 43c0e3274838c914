/* Bar lengths, and lists of them. */
#include "base/buffer.h"
#include "markets.h"
#include "support.h"

static const struct {
    const char *name;
    int64_t seconds;
} lengths[] = {{"45s", 45},   {"65m", 3900},  {"24h", 86400},
               {"1d", 86400}, {"1w", 604800}, {"1mo", 2678400}};

START_TEST(an_interval_keeps_its_name_and_has_a_nominal_length)
{
    struct interval interval = interval_named(lengths[_i].name);
    struct interval_name name = interval_name(interval);
    ck_assert_str_eq(name.text, lengths[_i].name);
    ck_assert_int_eq(interval_seconds(interval), lengths[_i].seconds);
}
END_TEST

static const char *const malformed[] = {"",     "m",  "5",   "0m",    "-1m",
                                        "1.5h", "1y", "25h", "1441m", "99999999999s"};

START_TEST(a_malformed_or_overlong_interval_is_refused)
{
    ck_assert(!interval_parse(text_of(malformed[_i]), &(struct interval){0}, &(struct error){0}));
}
END_TEST

static const struct {
    const char *fine, *coarse;
    bool nests;
} pairs[] = {{"5m", "65m", true},  {"60m", "1h", true},  {"7m", "1d", true},   {"1d", "1w", true},
             {"1d", "1mo", true},  {"1mo", "3mo", true}, {"1h", "90m", false}, {"1h", "1m", false},
             {"1w", "1mo", false}, {"1d", "24h", false}};

START_TEST(an_interval_nests_only_where_it_does_in_every_market)
{
    ck_assert(interval_nests(interval_named(pairs[_i].fine), interval_named(pairs[_i].coarse)) ==
              pairs[_i].nests);
}
END_TEST

static void assert_list(const char *given, const char *expected)
{
    struct intervals list = {0};
    struct buffer shown = {0};
    ck_assert(intervals_parse(text_of(given), &list, &(struct error){0}));
    for (size_t i = 0; i < list.count; i++) {
        buffer_printf(&shown, "%s%s", i > 0 ? "," : "", interval_name(list.items[i]).text);
    }
    ck_assert_str_eq(buffer_string(&shown), expected);
    buffer_release(&shown);
}

START_TEST(a_list_is_finest_first_with_each_interval_once)
{
    assert_list("1d,90m,1h,90m,30s", "30s,1h,90m,1d");
}
END_TEST

START_TEST(weeks_and_months_bring_days)
{
    assert_list("1w", "1d,1w");
    assert_list("1mo,1m", "1m,1d,1mo");
}
END_TEST

START_TEST(a_multiple_of_days_can_be_read_but_not_stored)
{
    ck_assert_int_eq(interval_named("2d").count, 2);
    ck_assert(!intervals_parse(text_of("2d"), &(struct intervals){0}, &(struct error){0}));
}
END_TEST

START_TEST(a_list_holds_16_intervals)
{
    const char *sixteen = "1s,2s,3s,4s,5s,6s,7s,8s,9s,1m,2m,3m,4m,5m,6m,7m";
    assert_list(sixteen, sixteen);
    ck_assert(!intervals_parse(text_of("1s,2s,3s,4s,5s,6s,7s,8s,9s,1m,2m,3m,4m,5m,6m,7m,8m"),
                               &(struct intervals){0}, &(struct error){0}));
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, an_interval_keeps_its_name_and_has_a_nominal_length, lengths);
    add_table_test(tests, a_malformed_or_overlong_interval_is_refused, malformed);
    add_table_test(tests, an_interval_nests_only_where_it_does_in_every_market, pairs);
    tcase_add_test(tests, a_list_is_finest_first_with_each_interval_once);
    tcase_add_test(tests, weeks_and_months_bring_days);
    tcase_add_test(tests, a_multiple_of_days_can_be_read_but_not_stored);
    tcase_add_test(tests, a_list_holds_16_intervals);
}
