/* Checks the first records for signs that a layout would parse them but give wrong bars. */
#pragma once

#include "format/detect/table.h"

/* Refuses ambiguous input, and appends a line to `warnings` for input that is only suspicious. */
MUST_USE bool sanity_check_layout(const struct layout_request *request, const struct table *table,
                                  struct layout *layout, struct buffer *warnings,
                                  struct error *err);
