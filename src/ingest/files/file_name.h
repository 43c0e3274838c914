/* What a file's name says about its records: their symbol and their date. */
#pragma once

#include "format/detect/detect.h"

/* Strips a log rotation's suffix, as in ticks.csv.1.gz or ticks.csv-20250106. */
struct text file_unrotated_name(struct text name);

/* The name without that suffix and its extensions. */
struct text file_name_stem(const char *name);

/* The first group of a regular expression; absent if `pattern` is NULL or does not match. */
struct text file_name_match(const char *name, const char *pattern);

/* Reads that group as a date like 2025-01-06 or 20250106. False leaves `date` alone. */
bool file_name_date(const char *name, const char *pattern, int32_t *date);

/* Appends the stem, without a date that is the day or month of the first records, and then without
 * words such as "trades". Any other date is kept, since it may be an expiry. */
void file_name_undated(struct text stem, const struct detection *detection, struct buffer *out);
