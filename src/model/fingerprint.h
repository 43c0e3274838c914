/* Recognises a file by its content. Fixed-size blocks are hashed independently, so workers can hash
 * in parallel. A block's hash cannot verify a prefix of that block, so the first and last blocks
 * also keep a short hash of each line. Small files, and edits near the end, can then be compared
 * exactly. */
#pragma once

#include "model/batch.h"

#define BLOCK_BYTES 32768

/* What is known of the first `hashed_bytes` of a file. Numbers in the buffers are little-endian. */
struct fingerprint {
    int64_t hashed_bytes;
    struct buffer block_hashes; /* 8 bytes each; the last block may be short. */
    struct buffer head_prints;  /* 4 bytes a line, of block 0 if it is whole. */
    struct buffer tail_prints;  /* Likewise of the short last block. */
};

enum fingerprint_match {
    MATCH_SO_FAR,   /* The next block is needed. */
    MATCH_COVERS,   /* The content begins with all that is known, and may go on. */
    MATCH_PREFIX,   /* It ends early, and agrees to its end. */
    MATCH_PRESUMED, /* It ends early. Its whole blocks match; the rest cannot be checked. */
    MATCH_DIFFERENT,
};

uint64_t fingerprint_hash(struct text bytes);

/* Adds content at `offset`, a multiple of BLOCK_BYTES, to a batch. Only a file's last content may
 * end within a block. `binary` content has no lines. */
void fingerprint_add(struct batch *batch, int64_t offset, struct text content, bool binary);

/* Compares the block at `offset`, which is short only at the end of the content. */
enum fingerprint_match fingerprint_compare(const struct fingerprint *known, int64_t offset,
                                           struct text block, bool binary);

void fingerprint_release(struct fingerprint *fingerprint);
