#include "model/subject.h"

#include <isa-l/crc.h>

#define SUBJECT_MAX_BYTES 255

bool subject_is_valid(struct text subject, bool is_filter)
{
    bool valid = subject.length > 0 && subject.length <= SUBJECT_MAX_BYTES &&
                 text_is_printable(subject) && !text_contains(subject, ' ');
    for (struct text word; valid && text_split(&subject, '.', &word);) {
        bool is_wild = text_contains(word, '*') || text_contains(word, '>');
        bool may_be_wild = text_is(word, "*") || (text_is(word, ">") && subject.data == NULL);
        valid = word.length > 0 && (!is_wild || (is_filter && may_be_wild));
    }
    return valid;
}

bool subjects_overlap(struct text a, struct text b)
{
    for (;;) {
        struct text of_a, of_b;
        bool a_goes_on = text_split(&a, '.', &of_a);
        bool b_goes_on = text_split(&b, '.', &of_b);
        if (!a_goes_on || !b_goes_on) {
            return a_goes_on == b_goes_on;
        }
        if (text_is(of_a, ">") || text_is(of_b, ">")) {
            return true;
        }
        if (!text_equal(of_a, of_b) && !text_is(of_a, "*") && !text_is(of_b, "*")) {
            return false;
        }
    }
}

void subject_append_symbol(struct buffer *subject, struct text symbol, uint32_t partitions)
{
    unsigned long sum = crc32_gzip_refl(0, (const unsigned char *)symbol.data, symbol.length);
    buffer_printf(subject, ".%lu.%s", sum % partitions, symbol.length == 0 ? "%" : "");
    for (size_t at = 0; at < symbol.length; at++) {
        char c = symbol.data[at];
        bool is_plain = is_letter(c) || is_digit(c) || c == '-' || c == '_';
        buffer_printf(subject, is_plain ? "%c" : "%%%02X", (uint8_t)c);
    }
}
