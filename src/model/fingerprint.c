#include "model/fingerprint.h"

#include <endian.h>
#include <xxhash.h>
#ifdef HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include "base/memory.h"

#define BINARY_PIECE_BYTES 16 /* Divides both a block and an f64 record. */

uint64_t fingerprint_hash(struct text bytes)
{
    return XXH3_64bits(bytes.data, bytes.length);
}

static void add_line_hashes(struct buffer *line_hashes, struct text block, bool binary)
{
    while (block.length > 0) {
        struct text piece = {block.data, MIN(block.length, BINARY_PIECE_BYTES)};
        if (binary) {
            block = text_after(block, piece.length);
        } else {
            text_line(&block, &piece);
        }
        uint32_t line_hash = htole32((uint32_t)fingerprint_hash(piece));
        buffer_append(line_hashes, &line_hash, sizeof line_hash);
    }
}

void fingerprint_add(struct batch *batch, int64_t offset, struct text content, bool binary)
{
    if (batch->block_hashes.length == 0) {
        batch->first_block = offset / BLOCK_BYTES;
    }
    batch->hashed_bytes = offset + (int64_t)content.length;
    for (size_t at = 0; at < content.length; at += BLOCK_BYTES) {
        struct text block = {content.data + at, MIN(content.length - at, BLOCK_BYTES)};
        uint64_t hash = htole64(fingerprint_hash(block));
        buffer_append(&batch->block_hashes, &hash, sizeof hash);
        if (block.length < BLOCK_BYTES) {
            add_line_hashes(&batch->tail_prints, block, binary);
        } else if (offset == 0 && at == 0) {
            add_line_hashes(&batch->head_prints, block, binary);
        }
    }
}

static enum fingerprint_match compare_part(const struct buffer *known_hashes, struct text part,
                                           bool binary)
{
    struct buffer line_hashes = {0};
    add_line_hashes(&line_hashes, part, binary);
    bool agree =
        line_hashes.length <= known_hashes->length &&
        memcmp(buffer_string(&line_hashes), buffer_string(known_hashes), line_hashes.length) == 0;
    buffer_release(&line_hashes);
    return agree ? MATCH_PREFIX : MATCH_DIFFERENT;
}

enum fingerprint_match fingerprint_compare(const struct fingerprint *known, int64_t offset,
                                           struct text block, bool binary)
{
    size_t known_bytes = (size_t)MIN(known->hashed_bytes - offset, BLOCK_BYTES);
    if (block.length < known_bytes) {
        if (known_bytes < BLOCK_BYTES) {
            return compare_part(&known->tail_prints, block, binary);
        }
        if (offset == 0) {
            return compare_part(&known->head_prints, block, binary);
        }
        return block.length == 0 ? MATCH_PREFIX : MATCH_PRESUMED;
    }
    uint64_t hash = htole64(fingerprint_hash((struct text){block.data, known_bytes}));
    size_t at = (size_t)(offset / BLOCK_BYTES) * sizeof hash;
    if (at + sizeof hash > known->block_hashes.length ||
        memcmp(known->block_hashes.data + at, &hash, sizeof hash) != 0) {
        return MATCH_DIFFERENT;
    }
    return offset + (int64_t)known_bytes == known->hashed_bytes ? MATCH_COVERS : MATCH_SO_FAR;
}

void fingerprint_release(struct fingerprint *fingerprint)
{
    buffer_release(&fingerprint->block_hashes);
    buffer_release(&fingerprint->head_prints);
    buffer_release(&fingerprint->tail_prints);
}
