/* A command that writes, wherever it runs: in its own process, or in the daemon that holds the
 * database. */
#pragma once

#include "source/import.h"

/* An import, a replacement or a deletion, as the options say. Returns the exit status. */
int task_run(struct pipeline *pipeline, const struct config *config,
             const struct import_client *client);
