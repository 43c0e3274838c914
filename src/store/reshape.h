/* Gives a symbol the market and intervals that a rule asks for, where its stored bars allow it. */
#pragma once

#include "core/rules.h"
#include "store/catalog.h"
#include "store/notices.h"

/* Fails, with the way out, if the market would cut the symbol's stored days differently. */
MUST_USE bool reshape_check_market(struct sql *sql, const struct listing *listing,
                                   struct text symbol, const struct market *market,
                                   struct error *err);

/* Adds the symbol if it is new. A new interval gets its history from a stored one that nests in it.
 * `fallback` is the market of a new symbol whose rule has none. NULL on failure. */
struct listing *reshape_apply(struct catalog *catalog, struct series_writer *writer,
                              struct text symbol, const struct rule *rule,
                              const struct market *fallback, struct notices *notices,
                              struct error *err);
