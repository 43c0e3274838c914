/* /symbols and /bars, as JSON or CSV. They block. Each page is built in memory before it is sent,
 * so a slow client cannot hold a transaction open. */
#pragma once

#include "service/http/exchange.h"

void read_symbols(struct exchange *exchange);
void read_bars(struct exchange *exchange);
