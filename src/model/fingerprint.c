#include "model/fingerprint.h"

#include <endian.h>
#include <xxhash.h>
#ifdef HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include "base/memory.h"

#define PIECE_BYTES 16 /* Divides both a block and an f64 record. */

uint64_t fingerprint_hash(struct text bytes)
{
    return XXH3_64bits(bytes.data, bytes.length);
}

static void add_line_hashes(struct buffer *line_hashes, struct text block, bool has_lines)
{
    while (block.length > 0) {
        struct text piece = {block.data, MIN(block.length, PIECE_BYTES)};
        if (has_lines) {
            text_line(&block, &piece);
        } else {
            block = text_after(block, piece.length);
        }
        uint32_t line_hash = htole32((uint32_t)fingerprint_hash(piece));
        buffer_append(line_hashes, &line_hash, sizeof line_hash);
    }
}

void fingerprint_add(struct fingerprint *fingerprint, int64_t offset, struct text content,
                     bool has_lines)
{
    if (fingerprint->block_hashes.length == 0) {
        fingerprint->first_block = offset / BLOCK_BYTES;
    }
    fingerprint->hashed_bytes = offset + (int64_t)content.length;
    for (size_t at = 0; at < content.length; at += BLOCK_BYTES) {
        struct text block = {content.data + at, MIN(content.length - at, BLOCK_BYTES)};
        uint64_t hash = htole64(fingerprint_hash(block));
        buffer_append(&fingerprint->block_hashes, &hash, sizeof hash);
        if (block.length < BLOCK_BYTES) {
            add_line_hashes(&fingerprint->tail_line_hashes, block, has_lines);
        } else if (offset == 0 && at == 0) {
            add_line_hashes(&fingerprint->head_line_hashes, block, has_lines);
        }
    }
}

static enum fingerprint_match compare_part(const struct buffer *known_hashes, struct text part,
                                           bool has_lines)
{
    struct buffer line_hashes = {0};
    add_line_hashes(&line_hashes, part, has_lines);
    bool agree =
        line_hashes.length <= known_hashes->length &&
        memcmp(buffer_string(&line_hashes), buffer_string(known_hashes), line_hashes.length) == 0;
    buffer_release(&line_hashes);
    return agree ? MATCH_PREFIX : MATCH_DIFFERENT;
}

enum fingerprint_match fingerprint_compare(const struct fingerprint *known, int64_t offset,
                                           struct text block, bool has_lines)
{
    size_t known_bytes = (size_t)MIN(known->hashed_bytes - offset, BLOCK_BYTES);
    if (block.length < known_bytes) {
        if (known_bytes < BLOCK_BYTES) {
            return compare_part(&known->tail_line_hashes, block, has_lines);
        }
        if (offset == 0) {
            return compare_part(&known->head_line_hashes, block, has_lines);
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
    buffer_release(&fingerprint->head_line_hashes);
    buffer_release(&fingerprint->tail_line_hashes);
    *fingerprint = (struct fingerprint){0};
}
