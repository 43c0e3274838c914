/* Fills in what a repair would do. */
#pragma once

#include "store/repair.h"

/* A symbol's days must come in order. The result is valid until another symbol is added. */
struct previewed_symbol *preview_count_day(struct repair_preview *plan, struct text symbol,
                                           int32_t date, int64_t stored_ticks, int64_t new_ticks);
