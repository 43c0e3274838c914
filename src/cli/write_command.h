/* Carries out a command that writes: by itself, or through the daemon that holds the database. */
#pragma once

#include "cli/paths.h"
#include "config/config.h"

/* Returns the exit status, or COMMAND_FAILED having filled `err`. */
int errand_run(const struct config *config, struct paths *paths, struct error *err);
