/* Finds the columns of the time by their values, where names do not settle them. */
#pragma once

#include "format/detect/names.h"
#include "format/detect/table.h"

/* Whether a cell has both a date and a time of day. */
bool timing_is_whole_stamp(struct text cell);

/* The first column, or else the only one that both its name and its values suggest, or -1. */
int timing_find_unnamed(const struct table *table, const struct layout *layout);

/* In CSV, a date and a clock in the next column belong together, if either has its role. */
void timing_pair_date_and_clock(const struct table *table, struct layout *layout);

/* By the names of the time and the date, or by a column of zones. */
enum named_zone timing_find_zone(const struct table *table, const struct layout *layout);

/* As in a row "Time zone: America/New_York". */
enum named_zone timing_zone_in_title(struct text title);
