/* Works out what becomes of the bars that hold a changed trade, and writes them. For the writer's
 * thread, within a transaction. */
#pragma once

#include "store/corrections/trades.h"

/* `trade` has its new state already, and had that of `before`. It writes no bar, and fails if one
 * cannot be known for certain. */
MUST_USE bool revisions_plan(struct trades *trades, const struct trade *before,
                             const struct trade *trade, struct revisions *out, struct error *err);

void revisions_write(struct trades *trades, const struct revisions *revisions);
