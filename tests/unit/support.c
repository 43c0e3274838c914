#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_S 300

static uint64_t seed(void)
{
    const char *given = getenv("CANDLED_SEED");
    return given == NULL ? 1 : strtoull(given, NULL, 10);
}

void report_skipped(const char *test, const char *lack)
{
    printf("# skipped: %s needs %s\n", test, lack);
    fflush(stdout);
}

struct random random_for(int round)
{
    return (struct random){seed() * 1000003 + (uint64_t)round};
}

int64_t random_below(struct random *random, int64_t limit)
{
    random->state += UINT64_C(0xa0761d6478bd642f);
    __uint128_t mixed = (__uint128_t)random->state * (random->state ^ UINT64_C(0xe7037ed1a0b428db));
    uint64_t value = (uint64_t)(mixed >> 64) ^ (uint64_t)mixed;
    return (int64_t)((__uint128_t)value * (uint64_t)limit >> 64);
}

int main(int argc, char **argv)
{
    (void)argc;
    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, TIMEOUT_S);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    printf("# CANDLED_SEED=%" PRIu64 "\n", seed());
    fflush(stdout);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
