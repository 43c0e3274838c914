/* The database's own copy of each time zone. Stored days keep the UTC offsets that they were built
 * with, and a new tzdata applies only after the last stored day. */
#pragma once

#include "model/zone.h"
#include "store/db/sql.h"

/* NULL if the database has no zone of that name. */
struct zone *zones_read(struct sql *sql, const char *name);

/* Stores the zone, unless the database has one of that name. */
void zones_keep(struct sql *sql, const struct zone *zone);

/* Applies any changes in the system's tzdata, in a transaction of its own. */
void zones_update(struct sql *sql);
