/* Rolls a delivery's partial bars up into every interval of their symbols, and merges those into
 * the store. For the writer's thread, within a transaction. */
#pragma once

#include "store/catalog.h"
#include "store/delivery.h"

/* `fallback` is the market of new symbols whose rule has none. A failure that sets `err` is of kind
 * ERROR_INPUT; SQLite's own stay in the connection. */
MUST_USE bool deposit_bars(struct catalog *catalog, struct series_writer *writer,
                           const struct market *fallback, struct delivery *delivery,
                           struct error *err);
