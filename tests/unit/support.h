/* What the unit tests share: their main(), and seeded random numbers. */
#pragma once

#include <check.h>
#include <stdint.h>

/* Each test program defines this, and adds its tests. */
void add_tests(TCase *tests);

/* Says that a test cannot run here for want of something. */
void report_skipped(const char *test, const char *lack);

struct random {
    uint64_t state;
};

/* Fixed by `round`, which a loop test takes from _i, and by $CANDLED_SEED. A failure names the
 * round, and main() prints the seed. */
struct random random_for(int round);

/* In [0, limit). */
int64_t random_below(struct random *random, int64_t limit);

#define RANDOM_ITEM(random, array) (array)[random_below(random, sizeof(array) / sizeof *(array))]
