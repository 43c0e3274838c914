/* Plans a replacement or a deletion, by reading alone. */
#pragma once

#include "store/bars/catalog.h"
#include "store/repair.h"
#include "store/repair/swap.h"

/* Fails for a change that --force cannot allow. */
MUST_USE bool preview_replacement(struct repair_preview *survey, struct sql *sql,
                                  const struct catalog *stored, struct sql *stage,
                                  const struct catalog *staged, int64_t max_symbols,
                                  struct error *err);
MUST_USE bool preview_deletion(struct repair_preview *survey, struct sql *sql,
                               const struct stored_symbol *listing, const struct deletion *erasure,
                               struct error *err);
