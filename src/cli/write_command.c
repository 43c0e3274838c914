#include "cli/write_command.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/writer.h"
#include "ingest/command.h"
#include "service/control/socket.h"
#include "store/database.h"

#define WAIT_MS 100

/* A signal handler has no other way to reach it. */
static struct stop stop;

struct errand {
    const char *db_path;
    struct paths *paths;
    struct progress progress;
    bool all_or_nothing;
    int status; /* Of opening the files. */
};

static void on_signal(int number)
{
    (void)number;
    stop_request(&stop);
}

static bool next_file(void *context, struct buffer *path, int *fd)
{
    struct errand *errand = context;
    for (const char *name; (name = paths_next(errand->paths)) != NULL;) {
        struct error err;
        struct stat status;
        if ((strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(name, &status)) == 0 &&
            database_owns(errand->db_path, &status)) {
            error_set(&err, ERROR_INPUT, "%s: this is the database itself", name);
        } else if (command_open(name, fd, &err)) {
            buffer_clear(path);
            buffer_append_text(path, text_of(strcmp(name, "-") == 0 ? "" : name));
            return true;
        }
        progress_clear(&errand->progress);
        log_error("%s", err.text);
        errand->status = EXIT_FAILED;
        if (errand->all_or_nothing) {
            stop_request(&stop);
            return false;
        }
    }
    return false;
}

static void say(void *context, enum channel channel, struct text text)
{
    struct errand *errand = context;
    int64_t done_bytes;
    if (channel == CHANNEL_PROGRESS) {
        progress_show(&errand->progress, text_to_integer(text, &done_bytes) ? done_bytes : 0);
        return;
    }
    progress_clear(&errand->progress);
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

static void hand_over_file(struct errand *errand, int daemon_fd, struct buffer *path)
{
    int fd = -1;
    bool has_file = next_file(errand, path, &fd);
    if (has_file || !stop_is_requested(&stop)) {
        control_send(daemon_fd, has_file ? MESSAGE_FILE : MESSAGE_END, buffer_text(path), fd, NULL);
    }
    if (has_file) {
        close(fd);
    }
}

static int run_in_daemon(struct errand *errand, const struct config *config, int daemon_fd,
                         struct error *err)
{
    struct buffer text = {0};
    int status = COMMAND_FAILED;

    config_pack(config, &text);
    for (int kind = control_send(daemon_fd, MESSAGE_CONFIG, buffer_text(&text), -1, NULL);
         kind != MESSAGE_NONE && kind != MESSAGE_EXIT;) {
        if (stop_is_requested(&stop)) {
            shutdown(daemon_fd, SHUT_WR);
        }
        if (!control_is_readable(daemon_fd, WAIT_MS)) {
            continue;
        }
        kind = control_receive(daemon_fd, &text, NULL, NULL);
        if (kind == MESSAGE_NEXT) {
            hand_over_file(errand, daemon_fd, &text);
        } else if (kind == MESSAGE_EXIT) {
            status = buffer_string(&text)[0] - '0';
        } else if (kind != MESSAGE_NONE) {
            say(errand, (enum channel)kind, buffer_text(&text));
        }
    }
    buffer_release(&text);
    close(daemon_fd);
    error_set(err, ERROR_NETWORK,
              "the daemon went away; the same command goes on from what it stored");
    return status;
}

/* With just the options that a daemon would have been given. */
static int run_here(struct errand *errand, const struct config *config, struct pipeline *pipeline,
                    struct error *err)
{
    struct buffer packed = {0};
    struct config own = {0};
    config_pack(config, &packed);
    int status =
        config_unpack(buffer_text(&packed), &own, err)
            ? task_run(pipeline, &own, &(struct import_client){next_file, say, errand, &stop})
            : COMMAND_FAILED;
    config_release(&own);
    buffer_release(&packed);
    return status;
}

int errand_run(const struct config *config, struct paths *paths, struct error *err)
{
    struct errand errand = {.db_path = config_db(config),
                            .paths = paths,
                            .all_or_nothing = options_flag(&config->options, OPTION_REPLACE)};
    struct writer writer = {0};
    int daemon_fd;
    int status = COMMAND_FAILED;
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGINT, &once, NULL);
    if (writer_open(&writer, config, paths->total_bytes, &stop, &daemon_fd, err)) {
        errand.progress = progress_begin(paths->total_bytes);
        status = daemon_fd >= 0 ? run_in_daemon(&errand, config, daemon_fd, err)
                                : run_here(&errand, config, writer.pipeline, err);
        progress_clear(&errand.progress);
    }
    writer_close(&writer);
    return status == COMMAND_FAILED ? status : status_worse(status, errand.status);
}
