/* What is needed to inflate a zip member with base/gunzip.h, which is about three times as fast as
 * libarchive. libarchive finds the member's data, but does not tell its checksum. */
#pragma once

#include "base/gunzip.h"

struct zip_member {
    int64_t data_offset;
    uint32_t crc;
    bool crc_follows_data; /* The archive was written as a stream, and `crc` is not set. */
};

/* Reads the header that ends at `data_offset`. False unless the member is deflated and not
 * encrypted; any other is left to libarchive. */
bool zip_member_find(int fd, int64_t data_offset, struct zip_member *out);

bool zip_member_is_intact(int fd, const struct zip_member *member, struct deflate_totals totals);
