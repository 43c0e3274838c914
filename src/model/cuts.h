/* Collects the times of day at which bars can begin or end, and builds the grid of cell.h. */
#pragma once

#include "model/cell.h"
#include "model/market.h"

struct cuts {
    int64_t fine_before_s;
    bool split_edges;
    bool at[DAY_S]; /* By second of the UTC day. */
};

/* Starts with UTC midnight as the only edge. Released with free(). */
struct cuts *cuts_create(void);

/* Adds the edges of a market's sessions and of its bars. */
void cuts_add(struct cuts *builder, const struct market *market, struct interval interval);

struct grid cuts_make_grid(const struct cuts *builder);
void cuts_release_grid(struct grid *grid);
