/* Plans a replacement or a deletion, by reading alone. */
#pragma once

#include "store/bars/catalog.h"
#include "store/repair.h"
#include "store/repair/swap.h"

/* Fails for a change that --force cannot allow. */
MUST_USE bool survey_replacement(struct survey *survey, struct sql *sql,
                                 const struct catalog *stored, struct sql *stage,
                                 const struct catalog *staged, int64_t max_symbols,
                                 struct error *err);
MUST_USE bool survey_deletion(struct survey *survey, struct sql *sql, const struct listing *listing,
                              const struct erasure *erasure, struct error *err);
