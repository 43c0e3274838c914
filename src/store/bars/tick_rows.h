/* Makes a series' bars from kept ticks, for the days whose ticks are all kept. */
#pragma once

#include "store/bars/whole_rows.h"

/* Whether the series may take that day's bars from the ticks. */
bool tick_rows_day_is_whole(const struct kept_view *view, const struct stored_symbol *symbol,
                            const struct series *series, int32_t date);

/* The same, and it stores a yes. That then holds although ticks are counted that are not kept, or
 * not yet, provided that the series' bars are built before those are added. For the writer. */
bool tick_rows_claim_day(const struct kept_view *view, const struct stored_symbol *symbol,
                         const struct series *series, int32_t date);
void tick_rows_forget_claims(struct sql *sql, const struct stored_symbol *symbol,
                             const struct series *series);

/* Appends the bars from `from_s` on. It ends at `to_s`, or with the bar that uses up `*budget`, and
 * returns where. Both times must be edges of the series' bars. */
int64_t tick_rows_read(const struct kept_view *view, const struct stored_symbol *symbol,
                       const struct series *series, int64_t from_s, int64_t to_s, int64_t *budget,
                       struct row_list *out);
