#include "base/text.h"

#include <stdio.h>
#include <strings.h>
#include <unistr.h>

#define NO_BREAK_SPACE "\xc2\xa0"

bool text_drop(struct text *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->length < length || memcmp(text_end(*text) - length, suffix, length) != 0) {
        return false;
    }
    text->length -= length;
    return true;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct text text_trim_slow_path(struct text text)
{
    while (text.length > 0 && (signed char)text.data[0] <= ' ') {
        if (is_space(text.data[0])) {
            text = text_after(text, 1);
        } else if (!text_skip(&text, NO_BREAK_SPACE)) {
            break;
        }
    }
    while (text.length > 0 && (signed char)text.data[text.length - 1] <= ' ') {
        if (is_space(text.data[text.length - 1])) {
            text.length--;
        } else if (!text_drop(&text, NO_BREAK_SPACE)) {
            break;
        }
    }
    return text;
}

bool text_split(struct text *rest, char separator, struct text *part)
{
    if (rest->data == NULL) {
        return false;
    }
    const char *found = memchr(rest->data, separator, rest->length);
    *part = found == NULL ? *rest : text_between(rest->data, found);
    *rest = found == NULL ? (struct text){0} : text_after(*rest, part->length + 1);
    return true;
}

bool text_line(struct text *rest, struct text *line)
{
    if (rest->length == 0) {
        return false;
    }
    const char *newline = memchr(rest->data, '\n', rest->length);
    *line = newline == NULL ? *rest : text_between(rest->data, newline);
    *rest = text_after(*rest, line->length + (newline != NULL));
    line->length -= line->length > 0 && line->data[line->length - 1] == '\r';
    return true;
}

int text_choice(struct text word, const char *choices)
{
    struct text rest = text_of(choices);
    struct text choice;
    for (int index = 0; text_split(&rest, '|', &choice); index++) {
        if (choice.length == word.length &&
            (word.length == 0 || strncasecmp(choice.data, word.data, word.length) == 0)) {
            return index;
        }
    }
    return -1;
}

struct text text_word(const char *choices, int position)
{
    struct text rest = text_of(choices);
    struct text word = text_of("");
    for (int i = 0; i <= position && text_split(&rest, '|', &word); i++) {
    }
    return word;
}

bool text_to_integer(struct text text, int64_t *out)
{
    int sign = text_skip(&text, "-") ? -1 : 1;
    int64_t value = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!is_digit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign * (text.data[i] - '0'), &value)) {
            return false;
        }
    }
    *out = value;
    return text.length > 0;
}

bool text_copy(struct text text, char *out, size_t out_bytes)
{
    bool fits = text.length < out_bytes;
    size_t length = fits ? text.length : 0;
    if (length > 0) {
        memmove(out, text.data, length);
    }
    out[length] = '\0';
    return fits;
}

/* The bytes of the first character, or 0 if it is a control character or not UTF-8. */
static size_t printable_bytes(struct text text)
{
    if (text.data[0] >= ' ' && text.data[0] <= '~') {
        return 1;
    }
    ucs4_t character;
    int bytes = u8_mbtoucr(&character, (const uint8_t *)text.data, text.length);
    return bytes < 0 || character < 0xa0 ? 0 : (size_t)bytes;
}

bool text_is_printable(struct text text)
{
    while (text.length > 0) {
        size_t bytes = printable_bytes(text);
        if (bytes == 0) {
            return false;
        }
        text = text_after(text, bytes);
    }
    return true;
}

char *text_show(struct text text, char *out, size_t out_bytes)
{
    size_t used = 0;
    while (text.length > 0 && used + sizeof "\\xNN..." <= out_bytes) {
        size_t bytes = printable_bytes(text);
        if (bytes == 0) {
            used += (size_t)snprintf(out + used, sizeof "\\xNN", "\\x%02x", (uint8_t)text.data[0]);
            bytes = 1;
        } else {
            memcpy(out + used, text.data, bytes);
            used += bytes;
        }
        text = text_after(text, bytes);
    }
    snprintf(out + used, out_bytes - used, "%s", text.length > 0 ? "..." : "");
    return out;
}
