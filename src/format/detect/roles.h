/* Decides which column plays which role, and so whether records are trades, quotes or OHLC. */
#pragma once

#include "format/detect/names.h"
#include "format/detect/table.h"

/* What the names said besides roles. */
struct roles_findings {
    enum named_zone zone; /* Of the times. */
    struct text symbol;   /* From a header's row of tickers; lasts as long as the table. */
};

/* Fills the columns, keys, shape and field counts of `layout`. Appends warnings, a line each. */
MUST_USE bool roles_assign(const struct layout_request *request, const struct table *table,
                           struct layout *layout, struct roles_findings *findings,
                           struct buffer *warnings, struct error *err);
