/* The database's own copy of each time zone. Stored days keep the clock changes that cut them, and
 * a new tzdata applies from the end of the last one. */
#pragma once

#include "model/zone.h"
#include "store/db/sql.h"

/* NULL if the database has no zone of that name. */
struct zone *zones_read(struct sql *sql, const char *name);

/* Does nothing if it has one. */
void zones_keep(struct sql *sql, const struct zone *zone);

/* Whether zones_update() would change anything. */
bool zones_are_stale(struct sql *sql);
void zones_update(struct sql *sql);
