/* How far the store says that each source has been committed. */
#include "markets.h"
#include "stores.h"
#include "support.h"

static size_t count_known(struct fixture *db, enum source_kind kind, uint64_t key)
{
    struct known_sources known = {0};
    ck_assert(store_find_sources(db->store, kind, key, &known, &(struct error){0}));
    size_t count = known.count;
    known_sources_release(&known);
    return count;
}

static struct sender *add_broker(struct fixture *db, const char *subject)
{
    struct sender *sender = add_sender(db, SOURCE_JETSTREAM, subject);
    sender->source.share = (struct stream_subject){"TICKS", subject};
    return sender;
}

static void commit_messages(struct sender *sender, int64_t first, int64_t last)
{
    sender->batch.messages = (struct message_range){first, last};
    commit(sender, TRADES({MONDAY, 1, 1}));
}

START_TEST(a_files_position_adds_up_its_commits_and_outlasts_the_store)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    commit(file, TRADES({MONDAY}, {MONDAY + 1}));
    file->batch.lines = file->batch.counts.of[VERDICT_FILTERED] = 4;
    commit(file, TRADES({MONDAY + 2}));
    fixture_close(db);
    db = fixture_open(DB_PATH);
    struct known_sources known = find_source(db, SOURCE_FILE, "a.csv");
    struct position position = known.items->position;
    ck_assert(position.lines == 7 && position.bytes == 7 * LINE_BYTES && !position.finished);
    ck_assert(position.counts.of[VERDICT_ACCEPTED] == 3 &&
              position.counts.of[VERDICT_FILTERED] == 4);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(the_last_delivery_finishes_a_file)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct trades trades = TRADES({MONDAY});
    struct delivery *delivery = prepare(add_file(db, "a.csv"), trades);
    delivery->last = true;
    ck_assert(store_commit(db->store, &delivery, 1, &(struct error){0}));
    struct known_sources known = find_source(db, SOURCE_FILE, "a.csv");
    ck_assert(known.items->position.finished);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(a_file_that_is_all_outside_is_not_remembered)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    file->rule.market = market_of_new_york();
    struct trades trades = TRADES({MONDAY});
    struct delivery *delivery = prepare(file, trades);
    delivery->last = true;
    ck_assert(store_commit(db->store, &delivery, 1, &file->err) && delivery->all_outside);
    ck_assert_uint_eq(count_known(db, SOURCE_FILE, file->source.key), 0);
    assert_unknown("X");
    fixture_close(db);
}
END_TEST

START_TEST(a_failed_commit_does_not_move_the_position)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    commit(file, TRADES({MONDAY, .id = 1}));
    assert_refused(file, TRADES({MONDAY + 1}), "deduplicated");
    struct known_sources known = find_source(db, SOURCE_FILE, "a.csv");
    ck_assert(known.items->position.lines == 1 && known.items->position.bytes == LINE_BYTES);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(a_stream_is_stored_with_its_options_layout_and_last_record)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *stream = add_sender(db, SOURCE_STREAM, "feed");
    stream->source.options = "symbol=X\n";
    stream->source.layout = "format=0\n";
    stream->batch.record_hash = UINT64_MAX - 1;
    commit(stream, TRADES({MONDAY}));
    struct known_sources known = find_source(db, SOURCE_STREAM, "feed");
    ck_assert_str_eq(known.items->options, "symbol=X\n");
    ck_assert_str_eq(known.items->layout, "format=0\n");
    ck_assert_uint_eq(known.items->position.record_hash, UINT64_MAX - 1);
    ck_assert_uint_eq(count_known(db, SOURCE_FILE, stream->source.key), 0);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(a_cut_line_is_no_part_of_a_streams_position)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *stream = add_sender(db, SOURCE_STREAM, "feed");
    stream->batch.record_hash = 11;
    commit(stream, TRADES({MONDAY}));
    stream->batch.cut_lines = stream->batch.counts.of[VERDICT_REJECTED] = 1;
    stream->batch.record_hash = 22;
    commit(stream, (struct trades){0});
    ck_assert(counts_total(&stream->position.counts) == 1 && stream->position.record_hash == 11);
    fixture_close(db);
}
END_TEST

START_TEST(pipes_and_plain_connections_are_not_remembered)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *pipe = add_sender(db, SOURCE_PIPE, "-");
    struct sender *live = add_connection(db);
    commit(pipe, TRADES({MONDAY}));
    commit(live, TRADES({TUESDAY}));
    ck_assert(pipe->position.source_id == 0 && live->position.source_id == 0);
    fixture_close(db);
}
END_TEST

START_TEST(a_files_fingerprint_recognises_its_content)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    fingerprint_add(&file->batch.fingerprint, 0, text_of("one\ntwo\n"), true);
    commit(file, TRADES({MONDAY}));
    struct known_sources known = find_source(db, SOURCE_FILE, "a.csv");
    const struct fingerprint *print = &known.items->fingerprint;
    ck_assert_int_eq(fingerprint_compare(print, 0, text_of("one\ntwo\nmore\n"), true),
                     MATCH_COVERS);
    ck_assert_int_eq(fingerprint_compare(print, 0, text_of("one\n"), true), MATCH_PREFIX);
    ck_assert_int_eq(fingerprint_compare(print, 0, text_of("one\nsix\n"), true), MATCH_DIFFERENT);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(a_file_is_stored_with_the_symbols_and_days_that_it_gave)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *file = add_file(db, "a.csv");
    struct file_contents contents = {0};
    commit(file, TRADES({WEDNESDAY}, {MONDAY, .symbol = "Y"}));
    ck_assert(store_read_contents(db->store, file->position.source_id, &contents, &file->err));
    ck_assert_uint_eq(contents.symbols.count, 2);
    ck_assert(contents.first_date == day_of("2025-01-06") &&
              contents.last_date == day_of("2025-01-08"));
    symbols_release(&contents.symbols);
    fixture_close(db);
}
END_TEST

START_TEST(sequences_run_from_the_first_commit_to_the_furthest)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct sender *broker = add_broker(db, "ticks.a");
    struct known_sources known = {0};
    commit_messages(broker, 5, 9);
    commit_messages(broker, 10, 20);
    ck_assert(store_find_jetstream_sources(db->store, "TICKS", &known, &broker->err));
    ck_assert_uint_eq(known.count, 1);
    ck_assert(known.items->messages.first_sequence == 5 &&
              known.items->messages.last_sequence == 20);
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

START_TEST(the_readers_of_a_stream_are_listed_furthest_first)
{
    struct fixture *db = fixture_open(DB_PATH);
    struct known_sources known = {0};
    commit_messages(add_broker(db, "ticks.a"), 1, 9);
    commit_messages(add_broker(db, "ticks.b"), 2, 30);
    ck_assert(store_find_jetstream_sources(db->store, "OTHER", &known, &(struct error){0}));
    ck_assert(store_find_jetstream_sources(db->store, "TICKS", &known, &(struct error){0}));
    ck_assert_uint_eq(known.count, 2);
    ck_assert_str_eq(known.items[0].subject, "ticks.b");
    ck_assert_str_eq(known.items[1].subject, "ticks.a");
    known_sources_release(&known);
    fixture_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_files_position_adds_up_its_commits_and_outlasts_the_store);
    tcase_add_test(tests, the_last_delivery_finishes_a_file);
    tcase_add_test(tests, a_file_that_is_all_outside_is_not_remembered);
    tcase_add_test(tests, a_failed_commit_does_not_move_the_position);
    tcase_add_test(tests, a_stream_is_stored_with_its_options_layout_and_last_record);
    tcase_add_test(tests, a_cut_line_is_no_part_of_a_streams_position);
    tcase_add_test(tests, pipes_and_plain_connections_are_not_remembered);
    tcase_add_test(tests, a_files_fingerprint_recognises_its_content);
    tcase_add_test(tests, a_file_is_stored_with_the_symbols_and_days_that_it_gave);
    tcase_add_test(tests, sequences_run_from_the_first_commit_to_the_furthest);
    tcase_add_test(tests, the_readers_of_a_stream_are_listed_furthest_first);
}
