/* When the clocks go back, an hour of local times occurs twice. Records that are in order show
 * where its second pass begins: their time steps back. */
#pragma once

#include "format/read/reader.h"

/* How far some records have come through the repeated hour. Zeroed, they have not reached one. */
struct pass {
    int64_t last_ns; /* As if in the first pass. */
    int64_t unsure;  /* Records before any step back, which may belong to either pass. */
    bool has_turned; /* The time has stepped back. */
};

struct feed_pass {
    struct pass pass;
    uint32_t last_symbol;
    bool is_interleaved; /* Symbols take turns, so the step back holds for all of them. */
};

/* Moves a record of LOCAL_REPEATED into its pass. `own` is its symbol's, whose id is `symbol`.
 * Returns the change in the number of records whose pass is not sure. */
int64_t second_pass_place(struct feed_pass *feed, struct pass *own, uint32_t symbol,
                          const struct layout *layout, struct read_record *record);
