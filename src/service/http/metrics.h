/* /metrics, /status and /healthz. */
#pragma once

#include "service/http/exchange.h"

/* These two call stat(), and so may block. */
void metrics_write(struct exchange *exchange);
void metrics_write_status(struct exchange *exchange);

void metrics_write_health(struct exchange *exchange);
