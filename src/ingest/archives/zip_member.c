#include "ingest/archives/zip_member.h"

#include <endian.h>
#include <unistd.h>

#include "base/memory.h"

#define HEADER_MAX_BYTES 2048 /* With its name and extra fields. */
#define HEADER_SIGNATURE 0x04034b50
#define DESCRIPTOR_SIGNATURE 0x08074b50
#define METHOD_DEFLATE 8
#define FLAG_ENCRYPTED 1
#define FLAG_DESCRIPTOR 8

struct __attribute__((packed)) zip_header {
    uint32_t signature;
    uint16_t version, flags, method, time, date;
    uint32_t crc, packed_bytes, content_bytes;
    uint16_t name_bytes, extra_bytes;
};

bool zip_member_find(int fd, int64_t data_offset, struct zip_member *out)
{
    char before[HEADER_MAX_BYTES];
    size_t length = (size_t)MIN(data_offset, HEADER_MAX_BYTES);
    struct zip_header header;
    if (pread(fd, before, length, data_offset - (int64_t)length) != (ssize_t)length) {
        return false;
    }
    for (size_t bytes = sizeof header; bytes <= length; bytes++) {
        memcpy(&header, before + length - bytes, sizeof header);
        if (le32toh(header.signature) == HEADER_SIGNATURE &&
            sizeof header + le16toh(header.name_bytes) + le16toh(header.extra_bytes) == bytes) {
            uint16_t flags = le16toh(header.flags);
            *out = (struct zip_member){data_offset, le32toh(header.crc), flags & FLAG_DESCRIPTOR};
            return le16toh(header.method) == METHOD_DEFLATE && (flags & FLAG_ENCRYPTED) == 0;
        }
    }
    return false;
}

bool zip_member_is_intact(int fd, const struct zip_member *member, struct deflate_totals totals)
{
    if (!member->crc_follows_data) {
        return member->crc == totals.crc;
    }
    uint32_t words[2]; /* The signature before the checksum is optional. */
    return pread(fd, words, sizeof words, member->data_offset + totals.packed_bytes) ==
               sizeof words &&
           (le32toh(words[0]) == totals.crc ||
            (le32toh(words[0]) == DESCRIPTOR_SIGNATURE && le32toh(words[1]) == totals.crc));
}
