/* A whole import on a device whose calls fail. */
#include "base/file.h"
#include "cli/client/generator.h"
#include "fake_driver.h"
#include "ingest/import.h"
#include "store/db/connection.h"
#include "support.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_BYTES 32768

struct import_outcome {
    int input_fd; /* -1 once it has been handed over. */
    struct buffer report, bars, log;
};

/* Four chunks, each with a line that the scan hands back, so that both kinds of job run. */
static int make_input(enum generator_style style)
{
    struct generator *tape = generator_create(&(struct generator_settings){
        style, 7, .ticks = 2400, .symbols = 3, .start_us = INT64_C(1736121600000000), .days = 1,
        .session_us = 7200000000});
    struct buffer text = {0};
    generator_write_header(tape, &text);
    for (int i = 0; i < 8; i++) {
        generator_write(tape, 300, 0, &text);
        if (style == STYLE_TAPE) {
            buffer_printf(&text, "1736121600000000,\"QUOTED\",1e%d,2\n", i);
        }
    }
    int fd = memfd_create("input", 0);
    ck_assert(file_write(fd, buffer_text(&text), &(struct error){0}) &&
              lseek(fd, 0, SEEK_SET) == 0);
    buffer_release(&text);
    generator_destroy(tape);
    return fd;
}

static bool next_file(void *context, struct buffer *path, int *fd)
{
    struct import_outcome *outcome = context;
    buffer_printf(path, "ticks");
    *fd = outcome->input_fd;
    outcome->input_fd = -1;
    return *fd >= 0;
}

static void say(void *context, enum channel channel, struct text text)
{
    if (channel != CHANNEL_PROGRESS) {
        buffer_append_text(&((struct import_outcome *)context)->report, text);
    }
}

static void read_bars(const char *path, struct buffer *out)
{
    struct sql sql;
    struct error err;
    ck_assert(database_open_reader(&sql, path, &err));
    sqlite3_stmt *row = sql_query(
        &sql,
        "SELECT json_array(symbol, interval, start_s, open, high, low, close, volume, count, "
        "first_ns, last_ns) FROM bars ORDER BY symbol, interval, start_s",
        "");
    while (sql_row(&sql, row)) {
        buffer_append_text(out, sql_text(row, 0));
    }
    ck_assert(sql_check(&sql, &err) && out->length > 0);
    sql_close(&sql);
}

static void import_into(const char *path, struct driver *driver, int threads,
                        enum generator_style style, struct import_outcome *out)
{
    struct error err;
    struct config config = {0};
    struct store *store;
    int lock_fd;
    ck_assert(style != STYLE_F64 ||
              options_set(&config.options, OPTION_FORMAT, text_of("f64"), &err));
    ck_assert(
        database_lock(path, &lock_fd, &err) &&
        store_create(path, lock_fd, &(struct store_settings){INT64_MAX, INT64_MAX}, &store, &err));
    struct engine *engine =
        engine_create_on(driver, &(struct engine_settings){BACKEND_CUDA, .threads = threads,
                                                           .chunk_bytes = CHUNK_BYTES});
    struct pipeline *pipeline = pipeline_create(
        store, engine,
        &(struct pipeline_settings){
            .commit_bars = INT32_MAX, .line_max_bytes = LINE_MAX_BYTES, .live_chunks_max = 2});
    out->input_fd = make_input(style);
    int status = import_run(pipeline, NULL, &config, NULL,
                            &(struct import_client){next_file, say, out, NULL});
    ck_assert_msg(status == 0, "%s", buffer_string(&out->report));
    pipeline_destroy(pipeline);
    store_destroy(store);
    engine_destroy(engine);
    config_release(&config);
}

static struct import_outcome import_on(struct driver *driver, int threads,
                                       enum generator_style style)
{
    struct import_outcome outcome = {0};
    char folder[] = "/tmp/candled-test-XXXXXX";
    ck_assert(mkdtemp(folder) != NULL && chdir(folder) == 0);
    int terminal = dup(STDERR_FILENO);
    int log = creat("log", 0600);
    dup2(log, STDERR_FILENO);
    import_into("bars.db", driver, threads, style, &outcome);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    close(log);
    read_bars("bars.db", &outcome.bars);
    ck_assert(file_read("log", INT32_MAX, &outcome.log, &(struct error){0}));

    glob_t files;
    ck_assert(glob("*", 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        unlink(files.gl_pathv[i]);
    }
    globfree(&files);
    ck_assert(rmdir(folder) == 0);
    return outcome;
}

static void release(struct import_outcome *outcome)
{
    buffer_release(&outcome->report);
    buffer_release(&outcome->bars);
    buffer_release(&outcome->log);
}

/* _i chooses the input, the threads, and whether the failure lasts. */
START_TEST(a_failure_of_any_device_call_costs_no_tick_and_is_logged_once)
{
    enum generator_style style = _i & 1 ? STYLE_F64 : STYLE_TAPE;
    int threads = _i & 2 ? 3 : 1;
    struct import_outcome cpu = import_on(NULL, 1, style);
    int fell_back = 0;
    for (int call = 1, reached = true; reached; call++) {
        struct fake_script script = {call, .failure_lasts = threads == 1};
        struct import_outcome device = import_on(fake_driver_create(&script), threads, style);
        const char *log = buffer_string(&device.log);
        const char *newline = strchr(log, '\n');
        bool counted = strstr(buffer_string(&device.report), "fallbacks=0") == NULL;
        reached = script.calls >= call;
        ck_assert_msg(text_equal(buffer_text(&device.bars), buffer_text(&cpu.bars)), "call %d",
                      call);
        ck_assert_msg(script.outstanding == 0, "call %d leaks", call);
        ck_assert_msg(counted ? strstr(log, "fails on cue") != NULL && newline[1] == '\0'
                              : log[0] == '\0',
                      "call %d logs: %s", call, log);
        ck_assert(reached || !counted);
        fell_back += counted;
        release(&device);
    }
    ck_assert_int_gt(fell_back, 15);
    release(&cpu);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_failure_of_any_device_call_costs_no_tick_and_is_logged_once, 0, 4);
}
