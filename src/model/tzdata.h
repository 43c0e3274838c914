/* Time zones from the system's tzdata, in $TZDIR or /usr/share/zoneinfo. */
#pragma once

#include "model/zone.h"

/* `name` is an IANA name, UTC, or a fixed offset such as -05:00. */
MUST_USE bool tzdata_load(const char *name, struct zone **out, struct error *err);
