#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "cli/client/generator.h"
#include "cli/command.h"
#include "model/date.h"

#define START_DEFAULT "2025-01-06"
#define TICKS_PER_WRITE 8192
#define PACE_NS MILLISECOND_NS

static bool read_settings(const struct options *options, struct generator_settings *out,
                          struct error *err)
{
    const char *start = options_text(options, OPTION_START);
    int32_t date;
    if (!date_parse(text_of(start == NULL ? START_DEFAULT : start), &date)) {
        return error_set(err, ERROR_CONFIG, "start: '%s' is not a date like " START_DEFAULT, start);
    }
    *out = (struct generator_settings){
        .style = (enum generator_style)options_choice(options, OPTION_STYLE, STYLE_TAPE),
        .seed = (uint64_t)options_number(options, OPTION_SEED),
        .ticks = options_number(options, OPTION_TICKS),
        .symbols = (int)options_number(options, OPTION_SYMBOL_COUNT),
        .start_us = date * (DAY_NS / 1000),
        .days = options_number(options, OPTION_DAYS),
        .session_us = options_number(options, OPTION_MINUTES) * 60 * (SECOND_NS / 1000),
        .skew = options_flag(options, OPTION_SKEW),
        .shuffle = options_flag(options, OPTION_SHUFFLE),
        .crlf = options_flag(options, OPTION_CRLF),
    };
    return options_text(options, OPTION_OUT) == NULL ||
           options_text(options, OPTION_SEND_TO) == NULL ||
           error_set(err, ERROR_CONFIG, "give --out or --to, not both");
}

static bool write_ticks(const struct generator_settings *settings, int64_t rate, int fd,
                        struct error *err)
{
    struct generator *generator = generator_create(settings);
    struct buffer bytes = {0};
    int64_t started_ns = clock_steady_ns();
    generator_write_header(generator, &bytes);
    bool ok = file_write(fd, buffer_text(&bytes), err);
    for (int64_t written = 0, count; ok && written < settings->ticks; written += count) {
        int64_t due =
            rate == 0
                ? settings->ticks
                : 1 + (int64_t)((double)(clock_steady_ns() - started_ns) / 1e9 * (double)rate);
        count = MIN(MIN(due, settings->ticks) - written, TICKS_PER_WRITE);
        buffer_clear(&bytes);
        generator_write(generator, count, rate == 0 ? 0 : clock_wall_ns() / 1000, &bytes);
        ok = file_write(fd, buffer_text(&bytes), err);
        if (rate > 0 && count < TICKS_PER_WRITE) {
            clock_sleep(PACE_NS);
        }
    }
    buffer_release(&bytes);
    generator_destroy(generator);
    return ok;
}

/* Reads the daemon's final line, which also explains a failed write. */
static bool read_final_reply(int fd, int *status, struct error *err)
{
    char reply[1024];
    shutdown(fd, SHUT_WR);
    ssize_t length = recv(fd, reply, sizeof reply - 1, MSG_WAITALL);
    struct text line = {reply, (size_t)MAX(length, 0)};
    reply[line.length] = '\0';
    if (strncmp(reply, "done ", strlen("done ")) != 0) {
        return error_set(err, ERROR_NETWORK, "the daemon %s%.*s",
                         length > 0 ? "says: " : "closed the connection",
                         TEXT_ARGS(text_trim(line)));
    }
    command_print(line);
    *status = strstr(reply, " rejected=0") != NULL ? EXIT_DONE : EXIT_REJECTED;
    return true;
}

static bool run(struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    const char *path = options_text(options, OPTION_OUT);
    const char *address = options_text(options, OPTION_SEND_TO);
    struct generator_settings settings = {0};
    int fd = STDOUT_FILENO;
    if (!read_settings(options, &settings, err) ||
        (address != NULL && !address_connect(address, &fd, err))) {
        return false;
    }
    if (path != NULL && (fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0) {
        return error_errno(err, ERROR_RESOURCE, "%s", path);
    }
    if (address != NULL) {
        signal(SIGPIPE, SIG_IGN);
    }
    bool ok = write_ticks(&settings, options_number(options, OPTION_RATE), fd, err);
    ok = address != NULL ? read_final_reply(fd, &invocation->status, err) : ok;
    if (fd != STDOUT_FILENO) {
        close(fd);
    }
    return ok;
}

const struct command command_generate = {
    "generate",
    IN_GENERATE,
    "",
    "write made-up ticks, to try things out",
    "  candled generate --ticks 20000000 --symbols 100 --out tape.csv\n"
    "  candled generate --rate 1000 --ticks 60000 --to 127.0.0.1:7410\n",
    run,
};
