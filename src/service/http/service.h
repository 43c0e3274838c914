/* `serve --http`: libmicrohttpd, run by the daemon's loop. */
#pragma once

#include "service/daemon.h"

extern const struct service service_http;
