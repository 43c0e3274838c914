/* Numbers in LEB128, and strings that follow their length in it. The lengths of ticks' numbers are
 * unpredictable, so the usual ones take no branch for each byte. */
#pragma once

#include <endian.h>

#include "base/buffer.h"

#define VARINT_MAX_BYTES 10
#define VARINT_MORE_BITS UINT64_C(0x8080808080808080)

/* Gives numbers that are near 0, of either sign, short varints. */
static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

/* Returns its end, but may write VARINT_MAX_BYTES in all. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    static const uint32_t more_bits[] = {0, 0x80, 0x8080, 0x808080};
    for (; value >> 28 != 0; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    uint32_t word = (uint32_t)value;
    word += (word & 0xfffc000) * 3;
    word += word & 0x3f803f80;
    unsigned last = (31 ^ (unsigned)__builtin_clz(word | 1)) / 8;
    word = htole32(word | more_bits[last]);
    memcpy(at, &word, sizeof word);
    return at + last + 1;
}

bool varint_take_slow_path(struct text *rest, uint64_t *out);

/* This and varint_take_text() return false if `rest` ends too soon. */
static inline bool varint_take(struct text *rest, uint64_t *out)
{
    uint64_t word = UINT64_MAX;
    if (rest->length >= sizeof word) {
        memcpy(&word, rest->data, sizeof word);
    }
    uint64_t ends = ~le64toh(word) & VARINT_MORE_BITS;
    if (ends == 0) {
        struct text copy = *rest; /* Lets the compiler keep `rest` in registers. */
        bool ok = varint_take_slow_path(&copy, out);
        *rest = copy;
        return ok;
    }
    word = le64toh(word) & (ends ^ (ends - 1));
    word = (word & 0x7f007f007f007f) | (word >> 1 & 0x3f803f803f803f80);
    word = (word & 0x3fff00003fff) | (word >> 2 & 0xfffc0000fffc000);
    *out = (word & 0xfffffff) | (word >> 32) << 28;
    *rest = text_after(*rest, (size_t)__builtin_ctzll(ends) / 8 + 1);
    return true;
}

bool varint_take_text(struct text *rest, struct text *out);

void varint_append(struct buffer *out, uint64_t value);
void varint_append_text(struct buffer *out, struct text text);
