/* Runs a command that writes: in this process, or in the daemon if one holds the database. */
#pragma once

#include "cli/paths.h"
#include "config/config.h"

/* Returns the exit status, or COMMAND_FAILED having filled `err`. */
int write_command_run(const struct config *config, struct paths *paths, struct error *err);
