/* Finds the fields of delimited lines: all delimiters of a block at once. */
#include "base/memory.h"
#include "kernels/cpu/avx2_block.h"

/* False unless every line has the plan's number of fields and no quote. */
bool avx2_index_delimited(struct line_block *block, int length)
{
    const __m256i delimiter = _mm256_set1_epi8(block->plan->delimiter);
    const __m256i newline = _mm256_set1_epi8('\n');
    const __m256i quote = _mm256_set1_epi8('"');
    const char *text = block->text;
    int16_t *separators = block->separators + 1;
    __m256i quotes = _mm256_setzero_si256();
    int lines = 0;
    for (int at = 0; at < length; at += 64) {
        __m256i low = load_vector(text + at);
        __m256i high = load_vector(text + at + 32);
        unsigned valid = (unsigned)MIN(length - at, 64);
        uint64_t ends = mask_of(_mm256_cmpeq_epi8(low, newline), _mm256_cmpeq_epi8(high, newline));
        uint64_t gaps =
            mask_of(_mm256_cmpeq_epi8(low, delimiter), _mm256_cmpeq_epi8(high, delimiter));
        /* A quote just past the end only sends this block down the slow path. */
        quotes |= _mm256_cmpeq_epi8(low, quote) | _mm256_cmpeq_epi8(high, quote);
        lines += __builtin_popcountll(_bzhi_u64(ends, valid));
        separators = write_separators(separators, _bzhi_u64(ends | gaps, valid), at, 10);
    }
    int columns = block->plan->columns;
    if (!_mm256_testz_si256(quotes, quotes) || lines > BLOCK_LINES_MAX ||
        separators - block->separators != 1 + lines * columns) {
        return false;
    }
    int ragged = 0;
    for (const int16_t *last = block->separators + columns; last < separators; last += columns) {
        ragged |= text[*last] ^ '\n';
    }
    block->lines = lines;
    block->stride = columns;
    memset(block->needs_reader, 0, (size_t)lines);
    return ragged == 0;
}

void avx2_delimited_column(struct line_block *block, enum scan_field field)
{
    int column = block->plan->column[field];
    int columns = block->plan->columns;
    int lines = block->lines;
    const int16_t *separators = block->separators + column;
    const char *text = block->text;
    int16_t *restrict starts = block->starts;
    int16_t *restrict ends = block->ends;
    if (column == columns - 1) {
        for (int i = 0; i < lines; i++, separators += columns) {
            starts[i] = (int16_t)(separators[0] + 1);
            ends[i] = (int16_t)(separators[1] - (text[separators[1] - 1] == '\r'));
        }
    } else {
        for (int i = 0; i < lines; i++, separators += columns) {
            starts[i] = (int16_t)(separators[0] + 1);
            ends[i] = separators[1];
        }
    }
}
