/* The commands, one to a file. */
#pragma once

#include "base/exit_status.h"
#include "config/config.h"

struct invocation {
    struct options flags; /* From the command line only. */
    struct config config; /* The flags, completed by config_complete(). */
    char **operands;
    int operand_count;
};

struct command {
    const char *name;
    enum option_place place;
    const char *operands; /* For the usage line; "" for none, and ending in "..." for several. */
    const char *summary;
    const char *examples;

    /* Returns the exit status, or a negative number having filled `err`. */
    int (*run)(const struct invocation *invocation, struct error *err);
};

#define COMMAND_FAILED (-1)

extern const struct command command_serve, command_ingest, command_send, command_bars,
    command_inspect, command_generate, command_devices;
extern const struct command command_status, command_backup, command_gaps, command_delete;
extern const struct command command_merge;

/* Opens a file to read, or standard input for "-". */
MUST_USE bool command_open(const char *path, int *fd, struct error *err);

/* Writes to standard output, whose errors main() reports. */
void command_print(struct text text);
