/* Applies the records of a delivery that cancel or correct earlier trades. For the writer's thread,
 * within a transaction, once its ticks have been kept. */
#pragma once

#include "store/db/internal.h"

/* Recounts those that were applied before as duplicates, and those that cannot be applied as
 * rejected. The second go into `rejects`, in order. A symbol whose ticks prove to be damaged fails
 * the connection and is added to `damaged`, whose amendments are rejected. */
void amendments_apply(struct store *store, struct delivery *delivery, struct symbols *damaged,
                      struct rejects *rejects);
