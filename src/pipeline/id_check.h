/* Finds which of a folded chunk's trade ids are new, and whether it must be folded again. */
#pragma once

#include "pipeline/chunk.h"
#include "store/store.h"

/* Step one of finding a chunk's new trade ids, with the pipeline locked: removes the ids that its
 * feed has claimed, and returns whether there were any. A claim is released only after its commit,
 * so step two finds any id that this one misses. */
bool id_check_remove_claimed(const struct ids *claims, struct chunk *chunk);

/* Step two, unlocked: removes the ids that are stored. Returns the chunk's next state. */
enum chunk_state id_check_remove_stored(struct store *store, struct chunk *chunk, bool had_claimed);
