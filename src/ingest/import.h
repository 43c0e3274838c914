/* Runs an `ingest` command, in its own process or in the daemon that holds the database. Files are
 * committed in order, but compressed ones are read in parallel, and the next files are read
 * while earlier ones wait for their commit. */
#pragma once

#include "base/exit_status.h"
#include "base/stop.h"
#include "config/config.h"
#include "pipeline/pipeline.h"

/* The values are also the message types on the control socket. */
enum channel {
    CHANNEL_OUTPUT = 'o',
    CHANNEL_INFO = 'i',
    CHANNEL_WARNING = 'w',
    CHANNEL_ERROR = 'e',
    CHANNEL_PROGRESS = 'p', /* Bytes done, in decimal; sent several times a second. */
};

/* The command's input and output. The callbacks run on the thread of import_run(). */
struct import_client {
    /* Gives the next file's path, which is empty for standard input, and its descriptor. */
    bool (*next_file)(void *context, struct buffer *path, int *fd);
    void (*say)(void *context, enum channel channel, struct text text);
    void *context;
    const struct stop *stop;
    bool runs_in_daemon;
};

/* Blocks until all is committed or has failed, and returns the exit status. `replaced` and
 * `daemon_rules` are as in struct file_settings. */
int import_run(struct pipeline *pipeline, struct store *replaced, const struct config *config,
               const struct rules *daemon_rules, const struct import_client *client);

PRINTF_LIKE(3)
void import_say(const struct import_client *client, enum channel channel, const char *format, ...);
