/* Drops bars that are older than their interval's retention, and keeps late ticks from bringing
 * back a part of one. For the writer's thread, within a transaction. */
#pragma once

#include "store/notices.h"
#include "store/tables.h"

void expiry_load(struct tables *tables);
void expiry_save(struct tables *tables, const struct retention *retention);

/* No bar of the series that ends by then may be made. */
int64_t expiry_floor_s(const struct tables *tables, const struct series *series);

/* Remembers that the series lacks bars which end by `end_s`. */
void expiry_note(struct tables *tables, struct series *series, int64_t end_s);

/* The same for the bars that were not made in putting some, of which it also warns. */
void expiry_report(struct tables *tables, struct series *series, const struct collision *collision,
                   struct notices *notices);

/* Does a bounded share of a pass over all symbols. True if that ended it. `*next` keeps the place.
 */
bool expiry_sweep(struct tables *tables, size_t *next);

/* How long after one pass the next is due. */
int64_t expiry_period_s(const struct retention *retention);
