/* Decompresses zstd a piece at a time. Unlike libarchive, it accepts the windows of up to 2 GiB
 * that `zstd --long` writes. */
#pragma once

#include "base/text.h"

struct unzstd;

struct unzstd *unzstd_create(void);
void unzstd_destroy(struct unzstd *unzstd);

/* As gunzip_read(). */
const char *unzstd_read(struct unzstd *unzstd, struct text *in, bool is_last, char *data,
                        size_t capacity, size_t *length);
