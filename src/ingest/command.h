/* A command that writes, wherever it runs: in its own process, or in the daemon that holds the
 * database. */
#pragma once

#include "ingest/import.h"

/* An import, a replacement or a deletion, as the options say. If they name no market, they
 * get those of the database's daemon. Returns the exit status. */
int task_run(struct pipeline *pipeline, struct config *config, const struct import_client *client);
