/* String slices: a borrowed pointer and a length, not necessarily NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *data; /* NULL for a value that is absent rather than empty. */
    size_t length;
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The arguments of a "%.*s". */
#define TEXT_ARGS(text) (int)(text).length, (text).data

static inline struct text text_of(const char *string)
{
    return (struct text){string, string == NULL ? 0 : strlen(string)};
}

static inline struct text text_between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline const char *text_end(struct text text)
{
    return text.data + text.length;
}

static inline struct text text_after(struct text text, size_t bytes)
{
    return (struct text){text.data + bytes, text.length - bytes};
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool text_is(struct text text, const char *string)
{
    return text_equal(text, text_of(string));
}

/* Steps over `prefix` if the text begins with it. */
static inline bool text_skip(struct text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->data, prefix, length) != 0) {
        return false;
    }
    *text = text_after(*text, length);
    return true;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool text_contains(struct text text, char c)
{
    return text.length > 0 && memchr(text.data, c, text.length) != NULL;
}

/* Removes and returns the leading characters that pass `test`. */
static inline struct text text_take_while(struct text *text, bool (*test)(char))
{
    struct text run = {text->data, 0};
    for (; text->length > 0 && test(text->data[0]); run.length++) {
        *text = text_after(*text, 1);
    }
    return run;
}

/* Drops `suffix` if the text ends with it. */
bool text_drop(struct text *text, const char *suffix);

/* Both strip ASCII white space and no-break spaces from each end. */
struct text text_trim_slow_path(struct text text);
static inline struct text text_trim(struct text text)
{
    bool is_trimmed = text.length > 0 && (signed char)text.data[0] > ' ' &&
                      (signed char)text.data[text.length - 1] > ' ';
    return is_trimmed ? text : text_trim_slow_path(text);
}

/* Takes the part before the next `separator`. False when the last part has been taken. */
bool text_split(struct text *rest, char separator, struct text *part);

/* Takes the next line, without its LF or CRLF. False when nothing is left. */
bool text_line(struct text *rest, struct text *line);

/* The position of `word` among "a|b|c", ignoring ASCII case, or -1. */
int text_choice(struct text word, const char *choices);

/* The word at a position of "a|b|c"; the last, if there are too few. */
struct text text_word(const char *choices, int position);

/* A whole decimal number, with an optional minus. */
bool text_to_integer(struct text text, int64_t *out);

/* Copies and ends with a NUL. False, leaving an empty string, if it does not fit. */
bool text_copy(struct text text, char *out, size_t out_bytes);

/* Whether it is UTF-8 with no control character. */
bool text_is_printable(struct text text);

/* Copies text for display: unprintable bytes become \xNN, and text that does not fit ends with
 * "...". Returns `out`. */
char *text_show(struct text text, char *out, size_t out_bytes);

/* text_show() into storage that lasts to the end of the enclosing block. */
#define SHOWN(text) text_show(text, (char[72]){0}, 72)
