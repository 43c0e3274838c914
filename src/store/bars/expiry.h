/* Drops bars that are older than their interval's retention, and keeps late ticks from bringing
 * back a part of one. For the writer's thread, within a transaction. */
#pragma once

#include "model/notices.h"
#include "store/db/transaction.h"

void expiry_load(struct transaction *transaction);
void expiry_save(struct transaction *transaction, const struct retention *retention);

/* Bars of the series that end by this time have expired, and must not be created again. */
int64_t expiry_floor_s(const struct transaction *transaction, const struct series *series);

/* Remembers that the series lacks bars which end by `end_s`. */
void expiry_note(struct transaction *transaction, struct series *series, int64_t end_s);

/* Calls expiry_note() for the bars that series_put() dropped, and warns of them. */
void expiry_report(struct transaction *transaction, struct series *series,
                   const struct collision *collision, struct notices *notices);

/* Does a bounded share of a pass over all symbols. True if that ended it. `*next` keeps the place.
 */
bool expiry_sweep(struct transaction *transaction, size_t *next);

/* How long after one pass the next is due. */
int64_t expiry_period_s(const struct retention *retention);
