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

/* The same for one bare deflate stream, as a zip archive holds it. gunzip_read() gives nothing
 * after the stream's end, and the caller must then check its checksum. */
struct gunzip *gunzip_create_bare(void);

struct deflate_totals {
    int64_t packed_bytes;
    uint32_t crc; /* Of the content. */
};

/* Whether a bare stream has been read to its end. Only then is `out` of use. */
bool gunzip_has_ended(const struct gunzip *gunzip, struct deflate_totals *out);
