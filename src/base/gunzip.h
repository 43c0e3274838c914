/* Decompresses gzip a piece at a time, and verifies its checksums. The input may be several gzip
 * files joined, and may be padded with zeros. */
#pragma once

#include "base/text.h"

struct gunzip;

struct gunzip *gunzip_create(void);
void gunzip_destroy(struct gunzip *gunzip);

/* Consumes `in`, and writes at most `capacity` bytes to `data`: none only when `in` is used up.
 * `is_last` says that nothing follows `in`. Returns NULL, or what is wrong with the input. */
const char *gunzip_read(struct gunzip *gunzip, struct text *in, bool is_last, char *data,
                        size_t capacity, size_t *length);
