/* The listening sockets for ticks: those that the options name, and those from systemd. */
#pragma once

#include "service/daemon.h"

/* The caller sets `daemon`, and the rest begins zeroed. */
struct listeners {
    struct daemon *daemon;
    struct listener *first;
    struct retained_settings *retained;
    bool has_inherited, activated; /* systemd was asked for sockets; it gave some. */
};

/* Changes the sockets in two steps, so that a failure leaves the old ones in place. The first opens
 * the sockets that the setup adds. The second applies the change, or rolls it back if `apply` is
 * false. For the loop's thread. */
MUST_USE bool listeners_prepare(struct listeners *all, const struct setup *setup,
                                struct error *err);
void listeners_finish_change(struct listeners *all, bool apply);

void listeners_close(struct listeners *all);

/* After the connections have gone, and the loop has closed the sockets. */
void listeners_release(struct listeners *all);
