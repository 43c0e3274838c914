#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "cli/writer.h"
#include "config/settings.h"
#include "source/control.h"
#include "source/import.h"
#include "store/database.h"
#include "system/log.h"

#define WAIT_MS 100

/* A signal handler has no other way to reach it. */
static struct stop stop;

struct ingest {
    const char *db_path;
    struct paths paths;
    struct progress progress;
    int status; /* Of opening the files. */
};

static void on_signal(int number)
{
    (void)number;
    stop_request(&stop);
}

static bool next_file(void *context, struct buffer *path, int *fd)
{
    struct ingest *ingest = context;
    for (const char *name; (name = paths_next(&ingest->paths)) != NULL;) {
        struct error err;
        struct stat status;
        if ((strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(name, &status)) == 0 &&
            database_owns(ingest->db_path, &status)) {
            error_set(&err, ERROR_INPUT, "%s: this is the database itself", name);
        } else if (command_open(name, fd, &err)) {
            buffer_clear(path);
            buffer_append_text(path, text_of(strcmp(name, "-") == 0 ? "" : name));
            return true;
        }
        progress_clear(&ingest->progress);
        log_error("%s", err.text);
        ingest->status = EXIT_FAILED;
    }
    return false;
}

static void say(void *context, enum channel channel, struct text text)
{
    struct ingest *ingest = context;
    int64_t done_bytes;
    if (channel == CHANNEL_PROGRESS) {
        progress_show(&ingest->progress, text_to_integer(text, &done_bytes) ? done_bytes : 0);
        return;
    }
    progress_clear(&ingest->progress);
    if (channel == CHANNEL_OUTPUT) {
        command_print(text);
        fflush(stdout);
    } else {
        log_write(channel == CHANNEL_ERROR     ? LEVEL_ERROR
                  : channel == CHANNEL_WARNING ? LEVEL_WARNING
                                               : LEVEL_INFO,
                  "%.*s", TEXT_ARGS(text));
    }
}

static void hand_over_file(struct ingest *ingest, int daemon_fd, struct buffer *path)
{
    int fd = -1;
    bool has_file = next_file(ingest, path, &fd);
    control_send(daemon_fd, has_file ? MESSAGE_FILE : MESSAGE_END, buffer_text(path), fd, NULL);
    if (has_file) {
        close(fd);
    }
}

static int run_in_daemon(struct ingest *ingest, const struct config *config, int daemon_fd,
                         struct error *err)
{
    struct buffer text = {0};
    int status = COMMAND_FAILED;
    bool told_to_stop = false;
    config_pack(config, &text);
    for (int kind = control_send(daemon_fd, MESSAGE_CONFIG, buffer_text(&text), -1, NULL);
         kind != MESSAGE_NONE && kind != MESSAGE_EXIT;) {
        if (stop_is_requested(&stop) && !told_to_stop) {
            told_to_stop = control_send(daemon_fd, MESSAGE_STOP, text_of(""), -1, NULL);
        }
        if (!control_is_readable(daemon_fd, WAIT_MS)) {
            continue;
        }
        kind = control_receive(daemon_fd, &text, NULL, NULL);
        if (kind == MESSAGE_NEXT) {
            hand_over_file(ingest, daemon_fd, &text);
        } else if (kind == MESSAGE_EXIT) {
            status = buffer_string(&text)[0] - '0';
        } else if (kind != MESSAGE_NONE) {
            say(ingest, (enum channel)kind, buffer_text(&text));
        }
    }
    buffer_release(&text);
    close(daemon_fd);
    error_set(err, ERROR_NETWORK,
              "the daemon went away; the same command goes on from what it stored");
    return status;
}

static bool check(const struct invocation *invocation, struct paths *paths, struct error *err)
{
    struct request request;
    struct rules rules = {0};
    bool ok = settings_request(&invocation->config.options, &request, err) &&
              settings_rules(&invocation->config, &rules, err);
    rules_release(&rules);
    for (int i = 0; ok && i < invocation->operand_count; i++) {
        ok = paths_add(paths, invocation->operands[i], err);
    }
    return ok;
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct config *config = &invocation->config;
    struct ingest ingest = {.db_path = config_db(config)};
    struct writer writer = {0};
    int daemon_fd;
    int status = COMMAND_FAILED;
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGINT, &once, NULL);
    if (check(invocation, &ingest.paths, err) &&
        writer_open(&writer, config, ingest.paths.total_bytes, &stop, &daemon_fd, err)) {
        ingest.progress = progress_begin(ingest.paths.total_bytes);
        status = daemon_fd >= 0
                     ? run_in_daemon(&ingest, config, daemon_fd, err)
                     : import_run(writer.pipeline, config,
                                  &(struct import_client){next_file, say, &ingest, &stop});
        progress_clear(&ingest.progress);
    }
    writer_close(&writer);
    buffer_release(&ingest.paths.names);
    return status == COMMAND_FAILED ? status : status_worse(status, ingest.status);
}

const struct command command_ingest = {
    "ingest",
    IN_INGEST,
    "FILE...",
    "import files, folders or - (standard input), each once, with or without a daemon",
    "  candled ingest ticks.csv\n"
    "  candled ingest --symbol BTCUSD --intervals 5m,1d btcusd_1-min_data.csv\n"
    "  candled ingest --preset binance-aggtrades downloads/\n"
    "  candled ingest --zone America/New_York --hours 09:30-16:00 --columns time,-,price,size "
    "AAPL.csv.gz\n",
    run,
};
