/* The daemon's loop: its signals, and the order in which it starts, reloads and stops. */
#pragma once

#include "service/setup.h"

/* setup_create(), with the checks of every service. */
MUST_USE bool server_read_setup(const struct options *flags, struct setup **out, struct error *err);

/* Listens, tells systemd that it is ready, and serves until SIGTERM or SIGINT. By the time it
 * returns, everything received has been committed or reported as failed. `*setup` is updated to the
 * newest setup. */
MUST_USE bool server_run(struct pipeline *pipeline, const struct options *flags,
                         struct setup **setup, struct error *err);
