/* Finds which of a folded chunk's trade ids are new: neither claimed by its own feed nor stored.
 * The scheduler sees to it that no other feed claims them. */
#pragma once

#include "pipeline/pipeline.h"

/* The first step, with the pipeline locked. Returns whether it took any ids out. A claim is
 * released only after its commit, so an id that this step misses is found by the next. */
bool claims_take_out(const struct ids *claims, struct chunk *chunk);

/* The second step, unlocked. Returns the chunk's next state. */
enum chunk_state claims_check_store(struct store *store, struct chunk *chunk, bool had_claimed);
