#include "format/read/events.h"

#include <strings.h>

#include "format/read/csv.h"

bool event_is_trade(struct text event)
{
    return event.length == 1 ? event.data[0] == 'T' || event.data[0] == 't'
                             : event.length == 5 && strncasecmp(event.data, "trade", 5) == 0;
}

bool events_agree(const struct layout *layout, struct text lines)
{
    for (struct text line; layout_has(layout, ROLE_EVENT) && text_line(&lines, &line);) {
        struct text event =
            csv_plain_field(line, (char)layout->delimiter, layout->column[ROLE_EVENT]);
        if (event.data == NULL || event_differs(layout, text_trim(event))) {
            return false;
        }
    }
    return true;
}

bool events_refuse(const struct layout *layout, struct text event, struct error *err)
{
    struct text trade = event_is_trade(event) ? event : text_of(layout->trade_event);
    return error_set(err, ERROR_INPUT,
                     "not every record with a price is a trade: give --where '%s=%s'",
                     SHOWN(text_of(layout->keys[ROLE_EVENT])), SHOWN(trade));
}
