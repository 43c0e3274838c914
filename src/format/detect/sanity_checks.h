/* Looks in the first records for signs that a layout which fits them would still give wrong bars.
 */
#pragma once

#include "format/detect/table.h"

/* Refuses what could be read two ways, and appends a line to `warnings` for what is only odd. */
MUST_USE bool doubts_check(const struct request *request, const struct table *table,
                           const struct layout *layout, struct buffer *warnings, struct error *err);
