/* A database of format 1. tests/system/format1.py has the input that made it. */
#include <stdio.h>

#include "base/file.h"
#include "store/database.h"
#include "stores.h"
#include "support.h"

/* Nine ticks of size 0.5, 20 seconds apart, at the prices 1 to 9. */
#define KNOWN_MINUTES                                                                              \
    "2025-01-06 00:00 1 3 1 3 1.5 3\n"                                                             \
    "2025-01-06 00:01 4 6 4 6 1.5 3\n"                                                             \
    "2025-01-06 00:02 7 9 7 9 1.5 3\n"
#define FILE_MAX_BYTES (16 << 20)
#define USER_VERSION_LOW_BYTE 63 /* In SQLite's file header. */

static struct buffer read_whole(const char *path)
{
    struct buffer bytes = {0};
    struct error err;
    ck_assert_msg(file_read(path, FILE_MAX_BYTES, &bytes, &err), "%s", err.text);
    return bytes;
}

static void copy_with_version(char version)
{
    struct buffer bytes = read_whole(DATA_FOLDER "/format-1.sqlite");
    bytes.data[USER_VERSION_LOW_BYTE] = version;
    FILE *copy = fopen(DB_PATH, "w");
    ck_assert_ptr_nonnull(copy);
    ck_assert_uint_eq(fwrite(bytes.data, 1, bytes.length, copy), bytes.length);
    ck_assert_int_eq(fclose(copy), 0);
    buffer_release(&bytes);
}

static int stored_version(void)
{
    struct buffer bytes = read_whole(DB_PATH);
    int version = (unsigned char)bytes.data[USER_VERSION_LOW_BYTE];
    buffer_release(&bytes);
    return version;
}

static struct fixture *upgrade(void)
{
    copy_with_version(1);
    return fixture_open(DB_PATH);
}

START_TEST(a_query_reads_format_1_and_leaves_it_so)
{
    copy_with_version(1);
    assert_bars("KNOWN", "1m", KNOWN_MINUTES);
    ck_assert_int_eq(stored_version(), 1);
}
END_TEST

START_TEST(a_writer_upgrades_it_and_keeps_the_bars)
{
    fixture_close(upgrade());
    ck_assert_int_eq(stored_version(), 2);
    assert_bars("KNOWN", "1m", KNOWN_MINUTES);
}
END_TEST

START_TEST(its_live_bars_take_more_ticks)
{
    struct fixture *db = upgrade();
    commit(add_connection(db), TRADES({MONDAY + 80, 5, 1, .symbol = "LIVE"}));
    assert_bars("LIVE", "1m",
                "2025-01-06 00:00 1 3 1 3 1.5 3\n"
                "2025-01-06 00:01 4 5 4 5 1.5 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(its_streams_keep_their_positions)
{
    struct fixture *db = upgrade();
    struct known_sources known = find_source(db, SOURCE_STREAM, "preset");
    ck_assert_int_eq(counts_total(&known.items->position.counts), 4);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(its_ids_match_any_kind_and_venue)
{
    struct fixture *db = upgrade();
    assert_ids(db, (struct trade){MONDAY, .symbol = "IDS", .id_kind = ID_KIND_TRADE}, "0-2 5-5");
    assert_ids(db, (struct trade){MONDAY, .symbol = "IDS", .id_kind = ID_KIND_AGGREGATE},
               "0-2 5-5");
    assert_ids(db, (struct trade){MONDAY, .symbol = "IDS", .venue = 7}, "0-2 5-5");
    fixture_close(db);
}
END_TEST

START_TEST(its_markets_go_on_cutting_days)
{
    struct fixture *db = upgrade();
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY + 22 * HOUR, 1, 1, .symbol = "ES"},
                        {MONDAY + 23 * HOUR + 1, 5000, 1, .symbol = "ES"}));
    ck_assert_int_eq(live->position.counts.of[VERDICT_OUTSIDE], 1);
    assert_bars("ES", "1d",
                "2025-01-05 23:00 1 3960 1 3960 1 2\n"
                "2025-01-06 23:00 4141 5000 4141 5000 1.5 2\n");
    fixture_close(db);
}
END_TEST

START_TEST(a_newer_format_is_refused_and_left_as_it_is)
{
    struct store *store = NULL;
    struct error err;
    int lock_fd = -1;
    copy_with_version(99);
    ck_assert(database_lock(DB_PATH, &lock_fd, &err));
    ck_assert(!store_create(DB_PATH, lock_fd, &default_store_settings, &store, &err));
    assert_contains(err.text, "newer");
    ck_assert_int_eq(stored_version(), 99);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_query_reads_format_1_and_leaves_it_so);
    tcase_add_test(tests, a_writer_upgrades_it_and_keeps_the_bars);
    tcase_add_test(tests, its_live_bars_take_more_ticks);
    tcase_add_test(tests, its_streams_keep_their_positions);
    tcase_add_test(tests, its_ids_match_any_kind_and_venue);
    tcase_add_test(tests, its_markets_go_on_cutting_days);
    tcase_add_test(tests, a_newer_format_is_refused_and_left_as_it_is);
}
