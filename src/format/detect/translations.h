/* Column names in other languages, as brokers, portals and spreadsheets write them. */
#pragma once

#include "format/layout.h"

/* A role's names as "a|b|c", best first. */
const char *translations_of(enum role role);
