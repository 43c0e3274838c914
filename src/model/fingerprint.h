/* Recognises a file by its content. Fixed-size blocks are hashed independently, so workers can hash
 * in parallel. A block's hash cannot verify a prefix of that block, so the first and last blocks
 * also keep a short hash of each line. Small files, and edits near the end, can then be compared
 * exactly. */
#pragma once

#include "base/buffer.h"

#define BLOCK_BYTES 32768

/* Hashes of the first `hashed_bytes` of a file, stored little-endian. Zeroed is empty. */
struct fingerprint {
    int64_t hashed_bytes;
    int64_t
        first_block; /* Of `block_hashes`. Above 0 only in a batch, which has a part of a file. */
    struct buffer block_hashes;     /* 8 bytes each; the last block may be short. */
    struct buffer head_line_hashes; /* 4 bytes a line, of block 0 if it is whole. */
    struct buffer tail_line_hashes; /* Likewise of the short last block. */
};

enum fingerprint_match {
    MATCH_SO_FAR,   /* The next block is needed. */
    MATCH_COVERS,   /* The content begins with the whole known file, and may go on. */
    MATCH_PREFIX,   /* It ends early, and agrees to its end. */
    MATCH_PRESUMED, /* It ends early. Its whole blocks match; the rest cannot be checked. */
    MATCH_DIFFERENT,
};

uint64_t fingerprint_hash(struct text bytes);

/* Adds content at `offset`, a multiple of BLOCK_BYTES. Only the end of a file may fall within a
 * block. Without `has_lines`, pieces of a fixed size are hashed in place of lines. */
void fingerprint_add(struct fingerprint *fingerprint, int64_t offset, struct text content,
                     bool has_lines);

/* Compares the block at `offset`, which is short only at the end of the content. */
enum fingerprint_match fingerprint_compare(const struct fingerprint *known, int64_t offset,
                                           struct text block, bool has_lines);

void fingerprint_release(struct fingerprint *fingerprint);
