/* The commands that the daemon runs for others, each on a thread of its own. For the loop's thread.
 */
#pragma once

#include "config/config.h"
#include "pipeline/pipeline.h"

struct guests;

/* A guest's options are its own, as they would be without a daemon. */
struct guests *guests_create(struct pipeline *pipeline);

/* Takes over a connection to the control socket. */
void guests_admit(struct guests *guests, int fd);

/* Asks them all to stop. */
void guests_stop(struct guests *guests);

/* Waits for them. */
void guests_destroy(struct guests *guests);
