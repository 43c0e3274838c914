/* Chooses the grid on which a feed's chunks are folded. The pipeline's mutex need not be held. */
#pragma once

#include "pipeline/pipeline.h"

/* Until a feed's symbols are known, its grid is the one that a new symbol would need. */
const struct calendar_view *feed_grid_view(struct feed *feed);

/* Makes the feed's grid fine enough for the chunk's symbols. Returns whether the chunk's was. */
bool feed_grid_learn_step(struct feed *feed, const struct chunk *chunk);
