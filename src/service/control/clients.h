/* The commands that the daemon runs for others, each on a thread of its own, and the control
 * sockets that they come through. */
#pragma once

#include "service/daemon.h"

extern const struct service service_guests;
