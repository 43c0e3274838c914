/* Orders and cancellations have a price and a size too. If a file has a column such as `action`,
 * its records must therefore be all trades, or have no trade among them. */
#pragma once

#include "format/layout.h"

bool event_is_trade(struct text event);

/* Whether a field of ROLE_EVENT says otherwise than the first record's did. */
static inline bool event_differs(const struct layout *layout, struct text event)
{
    return event.data != NULL && event_is_trade(event) != (layout->trade_event[0] != '\0');
}

/* Whether it is sure that no event differs in these CSV lines. A scan does not read that column. */
bool events_agree(const struct layout *layout, struct text lines);

/* Sets the error for an event that differs, and returns false. */
bool events_refuse(const struct layout *layout, struct text event, struct error *err);
