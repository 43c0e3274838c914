/* Rolls a delivery's partial bars up into every interval of their symbols, and merges those into
 * the store. For the writer's thread, within a transaction. */
#pragma once

#include "store/delivery.h"
#include "store/tables.h"

/* A failure that sets `err` is of kind ERROR_INPUT; SQLite's own stay in the connection. */
MUST_USE bool deposit_bars(struct tables *tables, struct delivery *delivery, struct error *err);
