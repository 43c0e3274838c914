/* What the database remembers of its daemon's markets. */
#pragma once

#include "store/bars/catalog.h"

/* Fails if a rule would cut a stored symbol's days differently, unless the last daemon's did too.
 */
MUST_USE bool daemon_settings_check(struct sql *sql, struct catalog *catalog,
                                    const struct rules *rules, struct error *err);
