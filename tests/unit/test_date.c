/* Dates and clocks. */
#include <time.h>

#include "model/date.h"
#include "support.h"

START_TEST(every_date_agrees_with_the_c_library)
{
    for (int32_t date = day_of("1700-01-01"), last = day_of("2200-12-31"); date <= last; date++) {
        struct tm known;
        gmtime_r(&(time_t){(time_t)date * DAY_S}, &known);
        struct civil civil = date_civil(date);
        if (civil.year != known.tm_year + 1900 || civil.month != known.tm_mon + 1 ||
            civil.day != known.tm_mday || date_weekday(date) != (known.tm_wday + 6) % 7 ||
            date_of(civil.year, civil.month, civil.day) != date) {
            ck_abort_msg("day %d", date);
        }
    }
}
END_TEST

START_TEST(a_century_has_a_leap_day_only_every_400_years)
{
    int32_t date = 0;
    ck_assert(date_parse(text_of("2000-02-29"), &date) && date == day_of("2000-02-29"));
    ck_assert(!date_parse(text_of("1900-02-29"), &date) &&
              !date_parse(text_of("2100-02-29"), &date));
}
END_TEST

static const char *const bad_dates[] = {"",           "2025-1-6",   "2025-04-31",
                                        "2025-13-01", "2025/01/06", "2025-01-06T00:00",
                                        "1699-12-31", "2201-01-01"};

START_TEST(a_date_must_be_exact_and_within_the_years)
{
    ck_assert(!date_parse(text_of(bad_dates[_i]), &(int32_t){0}));
}
END_TEST

START_TEST(a_time_before_1970_is_shown_in_its_own_day)
{
    struct date_text shown = date_format_time(-1, 'T');
    ck_assert_str_eq(shown.text, "1969-12-31T23:59:59");
}
END_TEST

START_TEST(a_clock_runs_up_to_24_hours)
{
    int32_t clock_s = 0;
    ck_assert(date_parse_clock(text_of("9:15:30"), &clock_s) && clock_s == 33330);
    ck_assert(date_parse_clock(text_of("24:00"), &clock_s) && clock_s == 86400);
    ck_assert(!date_parse_clock(text_of("24:01"), &clock_s) &&
              !date_parse_clock(text_of("09:60"), &clock_s));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_date_agrees_with_the_c_library);
    tcase_add_test(tests, a_century_has_a_leap_day_only_every_400_years);
    add_table_test(tests, a_date_must_be_exact_and_within_the_years, bad_dates);
    tcase_add_test(tests, a_time_before_1970_is_shown_in_its_own_day);
    tcase_add_test(tests, a_clock_runs_up_to_24_hours);
}
