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

/* Global, because the signal handler sets it. */
static struct stop stop;

struct write_command {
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
    struct write_command *command = context;
    for (const char *name; (name = paths_next(command->paths)) != NULL;) {
        struct error err;
        struct stat status;
        if ((strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(name, &status)) == 0 &&
            database_owns(command->db_path, &status)) {
            error_set(&err, ERROR_INPUT, "%s: this is the database itself", name);
        } else if (command_open(name, fd, &err)) {
            buffer_clear(path);
            buffer_append_text(path, text_of(strcmp(name, "-") == 0 ? "" : name));
            return true;
        }
        progress_clear(&command->progress);
        log_error("%s", err.text);
        command->status = EXIT_FAILED;
        if (command->all_or_nothing) {
            stop_request(&stop);
            return false;
        }
    }
    return false;
}

static void on_output(void *context, enum channel channel, struct text text)
{
    struct write_command *command = context;
    int64_t done_bytes;
    if (channel == CHANNEL_PROGRESS) {
        progress_show(&command->progress, text_to_integer(text, &done_bytes) ? done_bytes : 0);
        return;
    }
    progress_clear(&command->progress);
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

static void send_next_file(struct write_command *command, int daemon_fd, struct buffer *path)
{
    int fd = -1;
    bool has_file = next_file(command, path, &fd);
    if (has_file || !stop_is_requested(&stop)) {
        control_send(daemon_fd, has_file ? MESSAGE_FILE : MESSAGE_END, buffer_text(path), fd, NULL);
    }
    if (has_file) {
        close(fd);
    }
}

static int run_in_daemon(struct write_command *command, const struct config *config, int daemon_fd,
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
            send_next_file(command, daemon_fd, &text);
        } else if (kind == MESSAGE_EXIT) {
            status = buffer_string(&text)[0] - '0';
        } else if (kind != MESSAGE_NONE) {
            on_output(command, (enum channel)kind, buffer_text(&text));
        }
    }
    buffer_release(&text);
    close(daemon_fd);
    error_set(err, ERROR_NETWORK,
              "the daemon went away; the same command goes on from what it stored");
    return status;
}

/* Packs and unpacks the config, so that the command gets exactly the options that a daemon would
 * receive. */
static int run_here(struct write_command *command, const struct config *config,
                    struct pipeline *pipeline, struct error *err)
{
    struct buffer packed = {0};
    struct config own = {0};
    config_pack(config, &packed);
    int status = config_unpack(buffer_text(&packed), &own, err)
                     ? command_write(pipeline, &own,
                                     &(struct import_client){next_file, on_output, command, &stop})
                     : COMMAND_FAILED;
    config_release(&own);
    buffer_release(&packed);
    return status;
}

int write_command_run(const struct config *config, struct paths *paths, struct error *err)
{
    struct write_command command = {.db_path = config_db(config),
                                    .paths = paths,
                                    .all_or_nothing =
                                        options_flag(&config->options, OPTION_REPLACE)};
    struct database_writer writer = {0};
    int daemon_fd;
    int status = COMMAND_FAILED;
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGINT, &once, NULL);
    if (writer_open(&writer, config, paths->total_bytes, &stop, &daemon_fd, err)) {
        command.progress = (struct progress){paths->total_bytes, clock_steady_ns()};
        status = daemon_fd >= 0 ? run_in_daemon(&command, config, daemon_fd, err)
                                : run_here(&command, config, writer.pipeline, err);
        progress_clear(&command.progress);
    }
    writer_close(&writer);
    return status == COMMAND_FAILED ? status : status_worse(status, command.status);
}
