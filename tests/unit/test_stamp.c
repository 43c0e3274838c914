/* Times as vendors write them. */
#include <time.h>

#include "base/memory.h"
#include "format/read/stamp.h"
#include "kernels/scan.h"
#include "support.h"

#define AFTERNOON_NS (INT64_C(1736173800) * SECOND_NS) /* 2025-01-06T14:30:00Z */
#define MS_NS 1000000

static enum stamp_fault parse(const char *text, enum date_order order, struct stamp *out)
{
    struct stamp_style style = stamp_style_default();
    style.date_order = (int)order;
    return stamp_parse(&style, MARK_POINT, (struct text){0}, text_of(text), out);
}

static const struct {
    const char *text;
    enum stamp_kind kind;
    int64_t later_ns;
} spellings[] = {
    {"1736173800.123456789", STAMP_INSTANT, 123456789},
    {"1736173800123456", STAMP_INSTANT, 123456000},
    {"2025-01-06T20:00:00.5+05:30", STAMP_INSTANT, 500 * MS_NS},
    {"2025-01-06 09:30:00 -0500 EST", STAMP_INSTANT, 0},
    {"2025-01-06T15:30:00+01:00[Europe/Paris]", STAMP_INSTANT, 0},
    {"Mon, 06 Jan 2025 14:30:00 GMT", STAMP_INSTANT, 0},
    {"2025-01-06D14:30:00.1234567891", STAMP_LOCAL, 123456789},
    {"20250106-14:30:00,25", STAMP_LOCAL, 250 * MS_NS},
    {"20250106 143000123", STAMP_LOCAL, 123 * MS_NS},
    {"20250106 143000 1230000", STAMP_LOCAL, 123 * MS_NS},
    {"January 6, 2025 2:30 p.m.", STAMP_LOCAL, 0},
    {"06JAN2025:14:30:00", STAMP_LOCAL, 0},
    {"6.1.2025 14.30.00", STAMP_LOCAL, 0},
    {"2025. 01. 06. 14:30", STAMP_LOCAL, 0},
    {"2025年1月6日 14:30", STAMP_LOCAL, 0},
    {"2025-01-06 14:30:60", STAMP_LOCAL, 60 * SECOND_NS - 1},
    {"2025-01-06 12:00 AM", STAMP_LOCAL, -52200 * SECOND_NS},
    {"20250106", STAMP_DATE, -52200 * SECOND_NS},
};

START_TEST(a_spelling_names_its_time)
{
    struct stamp stamp;
    ck_assert_int_eq(parse(spellings[_i].text, ORDER_DMY, &stamp), STAMP_OK);
    ck_assert_int_eq(stamp.kind, spellings[_i].kind);
    ck_assert_int_eq(stamp.written_ns - stamp.offset_s * SECOND_NS,
                     AFTERNOON_NS + spellings[_i].later_ns);
}
END_TEST

static const struct {
    const char *text;
    enum stamp_fault fault;
} faults[] = {
    {"06/01/2025", STAMP_NEEDS_ORDER},
    {"14:30", STAMP_NEEDS_DATE},
    {"34200", STAMP_NEEDS_UNIT},
    {"1.70027E+12", STAMP_ROUNDED},
    {"2025-01-06 09:30 CST", STAMP_NAMES_ZONE},
    {"1600-01-01", STAMP_OUT_OF_RANGE},
    {"2025-02-29", STAMP_UNREADABLE},
    {"2025-01-06 24:01", STAMP_UNREADABLE},
    {"2025-01-06 13:00 PM", STAMP_UNREADABLE},
    {"2025-01-06 14.30", STAMP_UNREADABLE},
    {"2025-01-06T14:30+15:00", STAMP_UNREADABLE},
};

START_TEST(a_time_that_cannot_be_read_says_why)
{
    ck_assert_int_eq(parse(faults[_i].text, ORDER_UNKNOWN, &(struct stamp){0}), faults[_i].fault);
}
END_TEST

static const char *const formats[] = {"%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M:%S %p", "%Y%m%d %H%M%S",
                                      "%a, %d %b %Y %T", "%B %d, %Y %T"};

START_TEST(what_strftime_writes_is_read_back)
{
    struct random random = random_for(_i);
    for (int i = 0; i < 10000; i++) {
        time_t time_s = TIME_MIN_S + random_below(&random, TIME_MAX_S - TIME_MIN_S);
        char text[64];
        struct stamp stamp;
        strftime(text, sizeof text, formats[_i], gmtime_r(&time_s, &(struct tm){0}));
        if (parse(text, ORDER_MDY, &stamp) != STAMP_OK || stamp.written_ns != time_s * SECOND_NS) {
            ck_abort_msg("%s is misread", text);
        }
    }
}
END_TEST

START_TEST(only_a_date_with_one_reading_shows_the_order)
{
    ck_assert_int_eq(stamp_order_of(text_of("13/01/2025")), ORDER_DMY);
    ck_assert_int_eq(stamp_order_of(text_of("01/13/2025")), ORDER_MDY);
    ck_assert_int_eq(stamp_order_of(text_of("01/12/2025")), ORDER_UNKNOWN);
    ck_assert_int_eq(stamp_order_of(text_of("2025-01-13")), ORDER_UNKNOWN);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_spelling_names_its_time, 0, COUNT_OF(spellings));
    tcase_add_loop_test(tests, a_time_that_cannot_be_read_says_why, 0, COUNT_OF(faults));
    tcase_add_loop_test(tests, what_strftime_writes_is_read_back, 0, COUNT_OF(formats));
    tcase_add_test(tests, only_a_date_with_one_reading_shows_the_order);
}
