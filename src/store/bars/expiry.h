/* Drops bars that are older than their interval's retention, and a day's trade ids after its last
 * bar. It keeps late ticks from creating an incomplete copy of a dropped bar. For the writer's
 * thread, within a transaction. */
#pragma once

#include "model/notices.h"
#include "store/db/internal.h"

void expiry_load(struct store *store);

/* Bars of the series that end by this time have expired, and must not be created again. */
int64_t expiry_floor_s(const struct store *store, const struct series *series);

/* Whether no bar of any interval holds that day's ticks, or ever will. Its ids are of no use then.
 */
bool expiry_took_day(struct store *store, const struct stored_symbol *symbol, int32_t date);

/* Has the next sweep look at every symbol, as it must after a change of the retention. */
void expiry_reset(struct store *store);

/* Remembers that the series lacks bars which end by `end_s`. */
void expiry_note(struct store *store, struct series *series, int64_t end_s);

/* Calls expiry_note() for the bars that series_put() dropped, and warns of them. */
void expiry_report(struct store *store, struct series *series, const struct collision *collision,
                   struct notices *notices);
