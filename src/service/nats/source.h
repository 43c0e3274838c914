/* The thread that reads one [source] from its stream. It follows the daemon's newest setup, retries
 * whatever fails, and ends when the daemon stops. */
#pragma once

#include "service/daemon.h"
#include "service/nats/bookmark.h"

struct tap;

struct tap *tap_create(struct daemon *daemon, struct claims *claims, const char *name);
const char *tap_name(const struct tap *tap);

/* Waits for the thread. */
void tap_destroy(struct tap *tap);
