/* Drops the rows of spare series and symbols, which no reader sees: those that a rebuild has
 * replaced, or was filling when it failed. For the writer's thread. */
#pragma once

#include "store/db/internal.h"

/* False while a rebuild is running, since some of them are its own. */
bool spare_rows_are_due(struct store *store);

/* Drops as many as the transaction's history budget allows. */
void spare_rows_drop(struct store *store);
