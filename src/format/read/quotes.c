#include "format/read/quotes.h"

void quotes_settle(struct last_quote *last, struct read_record *record)
{
    struct last_quote quote = {record->tick.time_ns};
    for (int side = 0; side < 2; side++) {
        quote.sides[side] = isnan(record->sides[side]) ? last->sides[side] : record->sides[side];
    }
    if (quote.time_ns >= last->time_ns) {
        *last = quote;
    }
    if (record->is_half_quote && record->verdict == VERDICT_EMPTY && !isnan(quote.sides[0]) &&
        !isnan(quote.sides[1])) {
        record->tick.close = mid_price(quote.sides[0], quote.sides[1]);
        scan_settle_prices(SCAN_PRICE, &record->tick);
        record->verdict = VERDICT_ACCEPTED;
    }
}
