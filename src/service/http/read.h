/* Pages of symbols and of bars, as JSON or CSV. They block. A page is whole in memory before any of
 * it is sent, so no client's pace holds a transaction open. */
#pragma once

#include "service/http/exchange.h"

void read_symbols(struct exchange *exchange);
void read_bars(struct exchange *exchange);
