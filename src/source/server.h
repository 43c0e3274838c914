/* The daemon's loop: its listeners, its signals, and the order in which it stops. */
#pragma once

#include "config/config.h"
#include "source/intake.h"

/* Listens, tells systemd that it is ready, and serves until SIGTERM or SIGINT. By the time it
 * returns, all that it took has been committed or reported. */
MUST_USE bool server_run(const struct config *config, const struct intake_terms *terms,
                         struct error *err);
