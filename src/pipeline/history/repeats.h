/* Finds two OHLC records of one symbol and time in a file. Records in order need no lookup, so the
 * index is built only at the first one that lies among earlier times, by reading the file again. */
#pragma once

#include "pipeline/history/history.h"

/* Makes a record a duplicate if an earlier one had its values. If that had other values, it returns
 * false with the chunk's error set. `symbol` is the history's id. */
bool repeats_check(struct history *history, const struct symbol_naming *naming, struct chunk *chunk,
                   struct text line, uint32_t symbol, struct read_record *record);
