#include "format/read/csv.h"

#include "base/memory.h"

#include <endian.h>

static const char *skip_padding(const char *at, const char *end, char delimiter)
{
    while (at < end && (*at == ' ' || *at == '\t') && *at != delimiter) {
        at++;
    }
    return at;
}

/* `at` is just past the opening quote. Returns the place past the closing one, or NULL. */
static const char *take_quoted(const char *at, const char *end, char **spare, struct text *field)
{
    char *copy = *spare;
    for (; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            *field = text_between(copy, *spare);
            return at;
        }
        *(*spare)++ = *at;
    }
    return NULL;
}

struct csv_row *csv_row_create(void)
{
    struct csv_row *row = memory_new_aligned(sizeof(void *), sizeof *row);
    row->count = 0;
    return row;
}

const char *csv_split(struct text line, char delimiter, struct csv_row *row)
{
    const char *end = text_end(line);
    char *spare = row->unquoted;
    row->count = 0;
    for (const char *at = line.data; row->count < FIELDS_MAX; at++) {
        struct text field;
        const char *start = at = skip_padding(at, end, delimiter);
        at += end - at > 2 && at[0] == '=' && at[1] == '"'; /* How Excel is told "this is text". */
        if (at < end && *at == '"') {
            at = take_quoted(at + 1, end, &spare, &field);
            if (at == NULL) {
                return "a quote is not closed on its line";
            }
            at = skip_padding(at, end, delimiter);
            if (at < end && *at != delimiter) {
                return "text follows a closing quote";
            }
        } else {
            while (at < end && *at != delimiter) {
                at++;
            }
            field = text_between(start, at);
        }
        row->fields[row->count++] = text_trim(field);
        if (at == end) {
            return NULL;
        }
    }
    return "more than 256 fields";
}

bool csv_needs_apostrophe(struct text text)
{
    while (text_skip(&text, "'")) {
    }
    return text.length > 0 && text_contains(text_of("=+-@"), text.data[0]);
}

void csv_unescape(struct csv_row *row, struct text line)
{
    for (struct text *field = row->fields; field < row->fields + row->count; field++) {
        bool was_quoted = (uintptr_t)field->data - (uintptr_t)line.data > line.length;
        if (was_quoted && csv_needs_apostrophe(*field)) {
            text_skip(field, "'");
        }
    }
}

/* The top bit of each byte that is `c`. */
static uint64_t find_in_word(uint64_t word, char c)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    word ^= UINT64_C(0x0101010101010101) * (uint8_t)c;
    return ~(((word & low_bits) + low_bits) | word | low_bits);
}

struct text csv_plain_field(struct text line, char delimiter, int column)
{
    const char *start = line.data;
    for (size_t at = 0; at < line.length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (at + sizeof word <= line.length) {
            memcpy(&word, line.data + at, sizeof word);
        } else {
            memcpy(&word, line.data + at, line.length - at);
        }
        word = le64toh(word);
        for (uint64_t found = find_in_word(word, delimiter) | find_in_word(word, '"'); found != 0;
             found &= found - 1) {
            const char *mark = line.data + at + __builtin_ctzll(found) / 8;
            if (*mark == '"' || column-- == 0) {
                return *mark == '"' ? (struct text){0} : text_between(start, mark);
            }
            start = mark + 1;
        }
    }
    return column > 0 ? (struct text){0} : text_between(start, text_end(line));
}
