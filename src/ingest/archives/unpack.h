/* The bytes of a file or pipe, decompressed if they are gzip, zip, zstd, xz or bzip2. A checksum
 * fails only after the bytes that it covers have been given out. */
#pragma once

#include "base/buffer.h"
#include "base/stop.h"

struct unpacker;

/* What a read came to. A pipe that is not compressed can be idle, and is cut off by a stop. */
enum flow { FLOW_MORE, FLOW_IDLE, FLOW_END, FLOW_STOPPED };

/* The size of a regular file that is read from its start, or -1 for anything else. */
int64_t unpack_file_bytes(int fd);

/* Whether a file begins as one of those does. */
bool unpack_is_archive(int fd);

/* Appends the names of a zip file's members, each with a NUL. Anything else has one, which is "".
 */
MUST_USE bool unpack_list(int fd, struct buffer *names, struct error *err);

/* `member` counts in that list. `file_bytes` is unpack_file_bytes(), or less to see only the
 * start of a file. The descriptor stays the caller's. */
MUST_USE bool unpacker_create(int fd, int member, int64_t file_bytes, const struct stop *stop,
                              struct unpacker **out, struct error *err);
void unpacker_destroy(struct unpacker *unpacker);

/* Reads at least one byte if the flow is FLOW_MORE, and none otherwise. */
MUST_USE bool unpacker_read(struct unpacker *unpacker, char *data, size_t capacity, size_t *length,
                            enum flow *flow, struct error *err);

/* Of a file that is not compressed. */
void unpacker_seek(struct unpacker *unpacker, int64_t offset);

bool unpacker_is_compressed(const struct unpacker *unpacker);

/* How much of the file itself has been read. Any thread. */
int64_t unpacker_progress(const struct unpacker *unpacker);
