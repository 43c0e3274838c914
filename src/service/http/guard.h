/* Access control for requests: allowed networks, the token, and cross-site checks. */
#pragma once

#include "service/http/exchange.h"

bool guard_is_loopback(const struct address *address);

/* Answers the request if it is refused. A request that `is_open` needs no token. */
MUST_USE bool guard_admit(struct exchange *exchange, bool is_open);
