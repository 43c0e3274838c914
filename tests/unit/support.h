/* What the unit tests share: their main(), assertions, times and seeded random numbers. Each test
 * runs in an empty temporary folder of its own. */
#pragma once

#include <check.h>
#include <stdint.h>
#include <string.h>

/* Each test program defines this, and adds its tests. */
void add_tests(TCase *tests);

/* Says that a test cannot run here for want of something. */
void report_skipped(const char *test, const char *lack);

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part) != NULL, "'%s' lacks '%s'", text, part)

/* Adds a test that runs once for each item of an array, as _i. */
#define add_table_test(tests, test, table)                                                         \
    tcase_add_loop_test(tests, test, 0, sizeof(table) / sizeof *(table))

/* The Unix time of "2025-01-06", "2025-01-06 14:30" or "2025-01-06 14:30:05" in UTC, and the days
 * from 1970 to a date. They use the C library's calendar, not candled's. */
int64_t utc_s(const char *text);
int32_t day_of(const char *text);

void write_file(const char *path, const char *text);

struct random {
    uint64_t state;
};

/* Fixed by `round`, which a loop test takes from _i, and by $CANDLED_SEED. A failure names the
 * round, and main() prints the seed. */
struct random random_for(int round);

/* In [0, limit). */
int64_t random_below(struct random *random, int64_t limit);

#define RANDOM_ITEM(random, array) (array)[random_below(random, sizeof(array) / sizeof *(array))]
