/* The listening sockets for ticks: those that the options name, and those from systemd. */
#pragma once

#include "service/daemon.h"

struct listeners;

struct listeners *listeners_create(struct daemon *daemon);

/* Changes the sockets in two steps, so that a failure leaves the old ones in place. The first opens
 * the sockets that the setup adds. The second applies the change, or rolls it back if `apply` is
 * false. For the loop's thread. */
MUST_USE bool listeners_prepare(struct listeners *all, const struct setup *setup,
                                struct error *err);
void listeners_finish_change(struct listeners *all, bool apply);

void listeners_close(struct listeners *all);

/* After the connections have gone, and the loop has closed the sockets. */
void listeners_destroy(struct listeners *all);
