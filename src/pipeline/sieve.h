/* The trade ids of one chunk: which of its symbols are deduplicated, which ids it brings, and, when
 * it is folded a second time, which ticks to leave out. One for each worker thread. */
#pragma once

#include "pipeline/pipeline.h"

struct sieve;

struct sieve *sieve_create(struct store *store);
void sieve_destroy(struct sieve *sieve);

/* `symbols` is the chunk's own table. It must begin again whenever that is cleared. */
void sieve_begin(struct sieve *sieve, const struct feed_setup *setup,
                 const struct symbols *symbols);

/* Whether the symbol's ticks go by their ids. */
bool sieve_wants_ids(struct sieve *sieve, uint32_t symbol);

/* Turns the runs of a folded chunk into a set. Returns whether an id came twice. */
bool sieve_collect(struct sieve *sieve, const struct partials *partials, struct ids *out);

/* From now on, sieve_passes() is true once for each of these ids, and for no other. */
void sieve_admit(struct sieve *sieve, const struct ids *fresh);
bool sieve_passes(struct sieve *sieve, const struct tick *tick);
