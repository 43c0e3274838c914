/* Builds the history of a new series from a finer one or from kept ticks, in steps. Every stored
 * bar is whole all the while: a bar is built before anything is added to it, and the steps skip the
 * bars that exist. For the writer's thread, within a transaction.
 *
 * The functions fail if a bar's volume would pass 2^63 units. They do not store that bar. */
#pragma once

#include "store/bars/run.h"

/* The finer rows that a transaction reads. It delays live feeds by about one of their commits. */
#define HISTORY_STEP_ROWS 16384

/* Builds as much as the transaction has room for, and leaves the rest to store_build_history(). */
MUST_USE bool history_begin(struct store *store, const struct stored_symbol *symbol,
                            const struct series *finer, struct series *series, struct error *err);

/* The same from kept ticks, of which the symbol must have some. It warns of days that lack some. */
MUST_USE bool history_begin_from_ticks(struct store *store, const struct stored_symbol *symbol,
                                       struct series *series, struct notices *notices,
                                       struct error *err);

/* Remembers that the series lacks the bars that have some of the time before `expired_s`. */
void history_note_expired(struct store *store, const struct stored_symbol *symbol,
                          struct series *series, int64_t expired_s);

/* Builds the bars that a run is about to be added to. `may_change` is as for series_put(). */
MUST_USE bool history_build_for_run(struct store *store, const struct stored_symbol *symbol,
                                    const struct run *run, bool may_change, struct error *err);

/* Builds the series' bars within `period`, whose ends must be edges of them. */
MUST_USE bool history_build_period(struct store *store, const struct stored_symbol *symbol,
                                   struct series *series, struct period period, struct error *err);

/* Call it before the symbol's series are dropped. */
void history_abandon(struct store *store, const struct stored_symbol *symbol);

bool history_is_built(const struct stored_symbol *symbol);
