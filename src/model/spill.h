/* Partial bars that wait for their commit in a temporary file, as sorted runs. The store then reads
 * them merged, and so writes each bar once and in the order of its key. */
#pragma once

#include "base/error.h"
#include "model/partials.h"

struct spill;

/* The file lies in the folder of the path `beside`. It has no name, so a kill leaves nothing. */
MUST_USE bool spill_create(const char *beside, struct spill **out, struct error *err);
void spill_destroy(struct spill *spill);

/* Moves the bars to a new run. Their symbols stay in `partials`, which must be the same table for
 * every run. A failure changes nothing. */
MUST_USE bool spill_add(struct spill *spill, struct partials *partials, struct error *err);

/* A bar counts once for each run that has it. `spill` may be NULL. */
struct spill_size {
    size_t bars;
    int64_t bytes;
};
struct spill_size spill_size(const struct spill *spill);

/* Reads the bars of `partials`, and of `spill` unless it is NULL, by symbol id and then by cell.
 * One cell can come several times in a row. */
struct spill_reader;
struct spill_reader *spill_reader_create(const struct spill *spill,
                                         const struct partials *partials);

/* The current bar, which is valid until the next step. NULL at the end and after a failure. */
const struct partial *spill_reader_peek(const struct spill_reader *reader);
void spill_reader_step(struct spill_reader *reader);

/* Frees it. False if a read failed. */
MUST_USE bool spill_reader_end(struct spill_reader *reader, struct error *err);
