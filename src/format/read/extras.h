/* What an OHLC record says of its trades besides their volume: their number, their turnover, and
 * how much takers bought and sold. A tick has no room for these, so such a record becomes a bar. */
#pragma once

#include "format/read/fields.h"
#include "model/fold.h"

/* Makes the bar of an accepted record, with rank 0. Its count is 0 if the record says that nothing
 * traded. `price_scale` applies to the turnover. Returns NULL, or what is wrong with `*role`. */
const char *extras_read(const struct layout *layout, const struct fields *fields,
                        const struct tick *tick, double price_scale, struct bar *out,
                        enum role *role);

/* Unless the layout has a span, gives it the first that these lines state. */
void extras_take_span(struct layout *layout, struct text lines);
