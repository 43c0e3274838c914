/* Requests that bring ticks. Each is one transaction, and is answered after it. They block. */
#pragma once

#include "service/http/exchange.h"

/* Line protocol, as the clients of InfluxDB and QuestDB send it. */
void write_lines(struct exchange *exchange);

/* Whatever a connection may carry. */
void write_ticks(struct exchange *exchange);
