/* The layouts that are known without a header or --columns. */
#pragma once

#include "format/detect/table.h"

/* The commonest number of fields in a row, without the empty ones at its end if `trimmed`. */
int headerless_width(const struct table *table, bool trimmed);

/* Sets the columns of `layout`, or refuses rows that fit no layout. */
MUST_USE bool headerless_recognise(const struct table *table, struct layout *layout,
                                   struct error *err);
