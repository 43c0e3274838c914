/* How the daemon is doing, for Prometheus, for the chart and for a load balancer. */
#pragma once

#include "service/http/exchange.h"

/* These two look at files, and so may block. */
void metrics_write(struct exchange *exchange);
void metrics_write_status(struct exchange *exchange);

void metrics_write_health(struct exchange *exchange);
