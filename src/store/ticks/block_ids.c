#include "store/ticks/block_ids.h"

#include "base/memory.h"

#define IDS_PER_FALL 64     /* Ids that fall more often than this do not count as rising. */
#define FILTER_FROM_IDS 512 /* Fewer are read as quickly as a filter. */

/* A filter has a byte for each id. An id sets four bits within one word, which passes about 3% of
 * other ids. This is part of the database's format. */
#define WORD_BYTES 8
#define BITS_PER_ID 4

static uint64_t hash_id(int64_t id)
{
    uint64_t hash = (uint64_t)id * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xff51afd7ed558ccd);
    return hash ^ hash >> 32;
}

static size_t bit_of(uint64_t hash, int which, size_t filter_bytes)
{
    size_t word = (hash >> 32) * (filter_bytes / WORD_BYTES) >> 32;
    return word * WORD_BYTES * 8 + (hash >> 6 * which & 63);
}

static void make_filter(struct segment_coder *coder, struct text segments, size_t id_count,
                        struct buffer *out)
{
    out->length = out->capacity = (id_count / WORD_BYTES + 1) * WORD_BYTES;
    uint8_t *bytes = memory_new(out->length, 1);
    out->data = (char *)bytes;
    for (struct segment segment; segment_next(&segments, &segment);) {
        const int64_t *ids;
        for (size_t i = segment_ids(coder, &segment, &ids); i-- > 0;) {
            uint64_t hash = hash_id(ids[i]);
            for (int which = 0; which < BITS_PER_ID; which++) {
                size_t bit = bit_of(hash, which, out->length);
                bytes[bit / 8] |= (uint8_t)(1U << bit % 8);
            }
        }
    }
}

struct block_ids block_ids_describe(struct segment_coder *coder, struct text segments)
{
    struct block_ids found = {INT64_MAX, INT64_MIN};
    size_t total = 0;
    size_t falls = 0;
    struct text rest = segments;
    for (struct segment segment; segment_next(&rest, &segment);) {
        const int64_t *ids;
        size_t count = segment_ids(coder, &segment, &ids);
        for (size_t i = 0; i < count; i++) {
            falls += ids[i] < found.most;
            found.least = MIN(found.least, ids[i]);
            found.most = MAX(found.most, ids[i]);
        }
        total += count;
    }
    /* Ids that are only a little out of order still fill their range. */
    bool is_dense = (uint64_t)found.most - (uint64_t)found.least < 2 * (uint64_t)total;
    if (total >= FILTER_FROM_IDS && falls * IDS_PER_FALL > total && !is_dense) {
        make_filter(coder, segments, total, &found.filter);
    }
    return found;
}

static size_t count_below(struct wanted_ids ids, int64_t id, bool or_equal)
{
    size_t at = 0;
    for (size_t end = ids.count; at < end;) {
        size_t middle = (at + end) / 2;
        if (ids.items[middle] < id || (or_equal && ids.items[middle] == id)) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    return at;
}

struct wanted_ids wanted_ids_between(struct wanted_ids ids, int64_t least, int64_t most)
{
    size_t first = count_below(ids, least, false);
    size_t end = count_below(ids, most, true);
    return (struct wanted_ids){ids.items + first, end > first ? end - first : 0};
}

bool block_ids_may_pass(struct text filter, struct wanted_ids ids)
{
    bool passes = filter.length < WORD_BYTES;
    for (size_t i = 0; i < ids.count && !passes; i++) {
        uint64_t hash = hash_id(ids.items[i]);
        passes = true;
        for (int which = 0; which < BITS_PER_ID; which++) {
            size_t bit = bit_of(hash, which, filter.length);
            passes &= (uint8_t)filter.data[bit / 8] >> bit % 8 & 1;
        }
    }
    return passes;
}
