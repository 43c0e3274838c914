/* Tells systemd how the daemon is doing, and feeds its watchdog while the loop and the writer both
 * get on. */
#pragma once

#include "service/daemon.h"

extern const struct service service_supervisor;
