/* What the database remembers of its last daemon. */
#pragma once

#include "config/settings.h"
#include "store/bars/catalog.h"

/* Its markets, with the catalog's zones. The caller releases `out`, also after a failure. */
MUST_USE bool daemon_settings_load_markets(struct sql *sql, struct catalog *catalog,
                                           struct daemon_markets *out, struct error *err);
