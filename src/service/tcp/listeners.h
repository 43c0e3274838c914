/* The sockets that ticks come to: those that the options name, and those that systemd hands over.
 */
#pragma once

#include "service/daemon.h"

struct listeners;

struct listeners *listeners_create(struct daemon *daemon);

/* A change in two steps, so that one which fails leaves all as it was. The first opens the sockets
 * that the setup adds, and the second starts or drops them. For the loop's thread. */
MUST_USE bool listeners_prepare(struct listeners *all, const struct setup *setup,
                                struct error *err);
void listeners_settle(struct listeners *all, bool apply);

void listeners_close(struct listeners *all);

/* After the connections have gone, and the loop has closed the sockets. */
void listeners_destroy(struct listeners *all);
