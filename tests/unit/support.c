#include "support.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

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

int64_t utc_s(const char *text)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%F", &fields);
    if (rest != NULL && *rest != '\0') {
        rest = strptime(rest, strlen(rest) > strlen(" 00:00") ? " %T" : " %R", &fields);
    }
    ck_assert_msg(rest != NULL && *rest == '\0', "'%s' is not a time", text);
    return timegm(&fields);
}

int32_t day_of(const char *text)
{
    return (int32_t)(utc_s(text) / 86400);
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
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

static void enter_new_folder(void)
{
    char name[] = "test-XXXXXX";
    ck_assert(mkdtemp(name) != NULL && chdir(name) == 0);
}

static void leave_folder(void)
{
    ck_assert(chdir("..") == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(int argc, char **argv)
{
    (void)argc;
    char template[PATH_MAX];
    char folder[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    snprintf(template, sizeof template, "%s/candled-XXXXXX",
             temporary != NULL ? temporary : "/tmp");
    if (mkdtemp(template) == NULL || realpath(template, folder) == NULL || chdir(folder) != 0) {
        perror(template);
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, TIMEOUT_S);
    tcase_add_checked_fixture(tests, enter_new_folder, leave_folder);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    printf("# CANDLED_SEED=%" PRIu64 "\n", seed());
    fflush(stdout);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
