/* Decides whether a symbol can take a run of ticks: by its limit, market, intervals and ids. A
 * refusal leaves the transaction usable. For the writer's thread. */
#pragma once

#include "store/bars/run.h"

/* Adds the symbol if it is new, and gives it what its rule asks for. `*out` is NULL if there is
 * nothing to store. */
MUST_USE bool admission_check(struct store *store, struct delivery *delivery, const struct run *run,
                              struct stored_symbol **out, struct error *err);

/* Stores the ids of a run that has been admitted. It must come before their bars. */
void admission_keep_ids(struct store *store, struct stored_symbol *symbol, const struct run *run);
