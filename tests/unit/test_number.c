/* Numbers as people write them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/read/number.h"
#include "support.h"

static const struct {
    const char *text;
    enum decimal_mark mark;
    double value;
} spellings[] = {
    {"+1.5", MARK_UNKNOWN, 1.5},          {".5", MARK_UNKNOWN, 0.5},
    {"1,234.5", MARK_POINT, 1234.5},      {"1.234,5", MARK_COMMA, 1234.5},
    {"1\u202f234,5", MARK_COMMA, 1234.5}, {"12,34,567", MARK_POINT, 1234567},
    {"-$12", MARK_UNKNOWN, -12},          {"($3.5)", MARK_UNKNOWN, -3.5},
    {"12,5 zł", MARK_COMMA, 12.5},        {"\u22121.3E-9", MARK_UNKNOWN, -1.3e-9},
    {"27.56K", MARK_UNKNOWN, 27560},      {"1,2M", MARK_COMMA, 1200000},
};

START_TEST(a_spelling_has_its_value)
{
    struct number number;
    ck_assert(number_parse(text_of(spellings[_i].text), spellings[_i].mark, &number));
    ck_assert(number_to_double(&number) == spellings[_i].value);
}
END_TEST

static const char *const malformed[] = {"",     ".",     "-",      "1e",   "1x",  "1.2.3",
                                        "12,5", "0,123", "1,2345", "0x10", "inf", "$1$"};

START_TEST(what_is_malformed_is_no_number)
{
    ck_assert(!number_parse(text_of(malformed[_i]), MARK_POINT, &(struct number){0}));
}
END_TEST

static char *put_digits(struct random *random, char *at, int64_t count)
{
    while (count-- > 0) {
        *at++ = (char)('0' + random_below(random, 10));
    }
    return at;
}

START_TEST(a_number_is_the_double_that_strtod_gives)
{
    struct random random = random_for(_i);
    for (int i = 0; i < 20000; i++) {
        char text[64] = "-";
        char *at =
            put_digits(&random, text + random_below(&random, 2), 1 + random_below(&random, 18));
        *at++ = '.';
        at = put_digits(&random, at, random_below(&random, 24));
        if (random_below(&random, 3) == 0) {
            snprintf(at, 8, "e%d", (int)random_below(&random, 700) - 350);
        }
        struct number number;
        if (!number_parse(text_of(text), MARK_POINT, &number) ||
            number_to_double(&number) != strtod(text, NULL)) {
            ck_abort_msg("%s is misread", text);
        }
    }
}
END_TEST

static const struct {
    const char *text;
    uint64_t billionths;
} sizes[] = {
    {"0.1", 100000000},        {"2K", 2000 * BILLION}, {"1e-9", 1},
    {"0.0000000005", 0},       {"0.0000000015", 2},    {"0.00000000050001", 1},
    {"0.9999999999", BILLION},
};

START_TEST(a_size_is_rounded_to_the_nearest_billionth_and_halves_to_even)
{
    struct number number;
    struct volume volume;
    ck_assert(number_parse(text_of(sizes[_i].text), MARK_POINT, &number));
    ck_assert(number_to_volume(&number, &volume));
    ck_assert(volume.low == sizes[_i].billionths && volume.high == 0);
}
END_TEST

START_TEST(a_size_stays_below_2_to_the_63)
{
    struct number number;
    struct volume volume;
    ck_assert(number_parse(text_of("9223372036854775807"), MARK_POINT, &number));
    ck_assert(number_to_volume(&number, &volume));
    ck_assert(number_parse(text_of("9223372036854775807.9999999999"), MARK_POINT, &number));
    ck_assert(!number_to_volume(&number, &volume));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_spelling_has_its_value, 0, COUNT_OF(spellings));
    tcase_add_loop_test(tests, what_is_malformed_is_no_number, 0, COUNT_OF(malformed));
    tcase_add_loop_test(tests, a_number_is_the_double_that_strtod_gives, 0, 4);
    tcase_add_loop_test(tests, a_size_is_rounded_to_the_nearest_billionth_and_halves_to_even, 0,
                        COUNT_OF(sizes));
    tcase_add_test(tests, a_size_stays_below_2_to_the_63);
}
