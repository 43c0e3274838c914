/* Work and space that must not grow with what is stored. Work is counted in SQLite's own steps. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/db/internal.h"
#include "store/sources/spans.h"
#include "stores.h"
#include "support.h"

#define SYMBOLS 900
#define FILES 600
#define HUGE_SIZE (UINT64_C(3) << 61)

/* Since the last call. */
static int64_t steps_of(struct sql *sql)
{
    int64_t steps = 0;
    for (sqlite3_stmt *next = NULL; (next = sqlite3_next_stmt(sql->db, next)) != NULL;) {
        steps += sqlite3_stmt_status(next, SQLITE_STMTSTATUS_VM_STEP, true);
    }
    return steps;
}

static void add_symbols(struct sender *sender, int64_t time_s)
{
    struct trade trades[SYMBOLS];
    char names[SYMBOLS][16];
    for (int i = 0; i < SYMBOLS; i++) {
        snprintf(names[i], sizeof names[i], "S%d", i);
        trades[i] = (struct trade){time_s, 1, 1, .symbol = names[i]};
    }
    commit(sender, (struct trades){trades, SYMBOLS});
}

static void import_another(struct sender *file, struct trades trades)
{
    file->position = (struct position){0};
    commit(file, trades);
}

START_TEST(a_late_file_costs_what_an_early_one_did)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    int64_t early = 0;
    int64_t late = 0;
    for (int i = 0; i < FILES; i++) {
        import_another(file, TRADES({MONDAY + (_i == 0 ? i : FILES - i) * MINUTE, 1 + i, 1}));
        late = steps_of(&db->store->sql);
        early = i == 10 ? late : early;
    }
    ck_assert_int_le(late, early * 5 / 4);
    fixture_close(db);
}
END_TEST

START_TEST(spans_of_any_length_and_age_are_found)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    struct random random = random_for(0);
    struct time_range spans[100];
    file->source.add = true;
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        int64_t from_s = -3000000000 + random_below(&random, 100) * random_below(&random, 30000000);
        int64_t to_s = from_s + random_below(&random, INT64_C(1) << random_below(&random, 31));
        import_another(file, TRADES({from_s, 1, 1}, {to_s, 1, 1}));
        spans[i] = (struct time_range){from_s * SECOND_NS, to_s * SECOND_NS};
    }
    for (size_t i = 0; i < 2 * COUNT_OF(spans); i++) {
        int64_t time_ns = i % 2 == 0 ? spans[i / 2].from_ns : spans[i / 2].to_ns;
        size_t expected = 0;
        for (size_t j = 0; j < COUNT_OF(spans); j++) {
            expected += spans[j].from_ns <= time_ns && time_ns <= spans[j].to_ns;
        }
        struct file_spans found =
            spans_find(&db->store->sql, 1, (struct time_range){time_ns, time_ns});
        ck_assert_uint_eq(found.count, expected);
        free(found.items);
    }
    fixture_close(db);
}
END_TEST

static size_t count_files_like(struct fixture *db, const struct sender *file, const char *start)
{
    struct fingerprint print = {0};
    struct known_sources found = {0};
    fingerprint_add(&print, 0, text_of(start), true);
    struct file_search search = {file->source.key, buffer_text(&print.tail_line_hashes)};
    ck_assert(store_find_files(db->store, &search, &found, &(struct error){0}));
    size_t count = found.count;
    known_sources_release(&found);
    fingerprint_release(&print);
    return count;
}

START_TEST(files_with_one_greeting_are_told_apart_by_their_next_lines)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a");
    for (int i = 0; i < FILES; i++) {
        char text[64];
        snprintf(text, sizeof text, i == 0 ? "hello\n" : "hello\n%d\nmore\n", i);
        fingerprint_add(&file->batch.fingerprint, 0, text_of(text), true);
        import_another(file, TRADES({MONDAY + i * MINUTE, 1, 1}));
    }
    ck_assert_uint_eq(count_files_like(db, file, "hello\nnew\n"), 1);
    steps_of(&db->store->reader);
    ck_assert_uint_eq(count_files_like(db, file, "hello\n7\n"), 2);
    ck_assert_int_lt(steps_of(&db->store->reader), FILES);
    fixture_close(db);
}
END_TEST

START_TEST(a_refusal_reads_only_its_own_symbols_again)
{
    struct fixture *db = fixture_open(DB_PATH);
    add_symbols(add_file(db, "a"), MONDAY);
    steps_of(&db->store->sql);
    struct sender *file = add_file(db, "b");
    set_intervals(file, "2h");
    assert_refused(file,
                   TRADES({TUESDAY, 1, 1, .symbol = "NEW"}, {TUESDAY, 1, HUGE_SIZE, .symbol = "S7"},
                          {TUESDAY + 1, 1, HUGE_SIZE, .symbol = "S7"}),
                   "2^63");
    ck_assert_int_lt(steps_of(&db->store->sql), 3 * SYMBOLS);
    commit(file, TRADES({TUESDAY, 2, 1, .symbol = "S7"}, {TUESDAY, 3, 1, .symbol = "NEW"}));
    assert_bars("S7", "2h", "2025-01-06 00:00 1 1 1 1 1 1\n2025-01-07 00:00 2 2 2 2 1 1\n");
    assert_bars("NEW", "2h", "2025-01-07 00:00 3 3 3 3 1 1\n");
    fixture_close(db);
}
END_TEST

/* A transaction also moves the closed bars of symbols that it has no ticks for. */
START_TEST(a_refusal_loses_no_live_bar_of_another_symbol)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    for (int minute = 0; minute < 5; minute++) {
        add_symbols(live, MONDAY + minute * MINUTE);
    }
    commit(live, TRADES({MONDAY, 1, 1}));
    struct sender *file = add_file(db, "a");
    set_intervals(file, "5m");
    assert_refused(file, TRADES({TUESDAY, 1, HUGE_SIZE}, {TUESDAY + 1, 1, HUGE_SIZE}), "2^63");
    add_symbols(live, MONDAY + 1);
    ck_assert_int_eq(sql_scalar(&db->store->sql, 0,
                                "SELECT count(*) FROM bars WHERE interval = '1m' AND count = 2",
                                ""),
                     SYMBOLS);
    ck_assert_int_eq(
        sql_scalar(&db->store->sql, 0, "SELECT sum(count) FROM bars WHERE interval = '1m'", ""),
        6 * SYMBOLS + 1);
    fixture_close(db);
}
END_TEST

START_TEST(a_sweep_reads_no_symbol_that_has_nothing_due)
{
    struct fixture *db = fixture_open(DB_PATH);
    add_symbols(add_file(db, "a"), MONDAY);
    set_retention(db, "1m:90y");
    sweep_all(db);
    steps_of(&db->store->sql);
    sweep_all(db);
    ck_assert_int_lt(steps_of(&db->store->sql), SYMBOLS);
    set_retention(db, "1m:1d");
    sweep_all(db);
    assert_bars("S899", "1m", "");
    fixture_close(db);
}
END_TEST

static int64_t count_id_rows(struct fixture *db)
{
    return sql_scalar(
        &db->store->sql, -1,
        "SELECT (SELECT count(*) FROM store_trade_ids) + (SELECT count(*) FROM store_id_days)", "");
}

START_TEST(ids_expire_with_the_last_bar_of_their_day_and_do_not_return)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 1, 1, 1}, {MONDAY + HOUR, 1, 1, 3}));
    set_retention(db, "1m:1d 1h:1d");
    sweep_all(db);
    assert_ids(db, (struct trade){MONDAY}, "1-1 3-3");
    set_retention(db, "1m:1d 1h:1d 1d:1d");
    sweep_all(db);
    ck_assert_int_eq(count_id_rows(db), 0);
    set_retention(db, "");
    commit(live, TRADES({MONDAY + HOUR, 1, 1, 3}, {MONDAY + 2 * HOUR, 1, 1, 4}));
    ck_assert_int_eq(count_id_rows(db), 0);
    commit(live, TRADES({TUESDAY, 2, 1, 5}));
    assert_ids(db, (struct trade){TUESDAY}, "5-5");
    assert_bars("X", "1m", "2025-01-07 00:00 2 2 2 2 1 1\n");
    fixture_close(db);
}
END_TEST

START_TEST(ids_are_kept_while_a_bar_past_its_retention_is_still_stored)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *live = add_connection(db);
    commit(live, TRADES({MONDAY, 1, 1, 1}));
    set_retention(db, "1m:1d 1h:1d 1d:1d");
    commit(live, TRADES({MONDAY + 1, 1, 1, 2}));
    assert_ids(db, (struct trade){MONDAY}, "1-2");
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_late_file_costs_what_an_early_one_did, 0, 2);
    tcase_add_test(tests, spans_of_any_length_and_age_are_found);
    tcase_add_test(tests, files_with_one_greeting_are_told_apart_by_their_next_lines);
    tcase_add_test(tests, a_refusal_reads_only_its_own_symbols_again);
    tcase_add_test(tests, a_refusal_loses_no_live_bar_of_another_symbol);
    tcase_add_test(tests, a_sweep_reads_no_symbol_that_has_nothing_due);
    tcase_add_test(tests, ids_expire_with_the_last_bar_of_their_day_and_do_not_return);
    tcase_add_test(tests, ids_are_kept_while_a_bar_past_its_retention_is_still_stored);
}
