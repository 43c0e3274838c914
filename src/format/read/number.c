#include "format/read/number.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/scan.h"

#define EXPONENT_MAX 9999

static const char *const currencies[] = {"$",   "US$", "R$",  "€",  "£",   "¥",   "₹",
                                         "₽", "₩",   "₿", "₺",  "HK$", "NT$", "A$",
                                         "C$",  "S$",  "CHF", "zł", "Kč",  "kr"};
static const char *const group_separators[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};

static bool skip_any(struct text *text, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_skip(text, choices[i])) {
            return true;
        }
    }
    return false;
}

static bool skip_currency(struct text *text)
{
    bool found = skip_any(text, currencies, COUNT_OF(currencies));
    *text = text_trim(*text);
    return found;
}

static bool skip_sign(struct text *text, bool *negative)
{
    *negative = text_skip(text, "-") || text_skip(text, "\u2212");
    return *negative || text_skip(text, "+");
}

/* Appends a run of digits, and returns its length. */
static int take_digits(struct text *text, struct number *number)
{
    size_t at = 0;
    for (; at < text->length && is_digit(text->data[at]); at++) {
        if (number->count > 0 || text->data[at] != '0') {
            number->digits[MIN(number->count, NUMBER_DIGITS_MAX - 1)] = text->data[at];
            number->count++;
            number->mantissa = number->mantissa * 10 + (uint64_t)(text->data[at] - '0');
        }
    }
    *text = text_after(*text, at);
    return (int)at;
}

static bool skip_separator(struct text *text, enum decimal_mark mark)
{
    struct text rest = *text;
    bool found = (mark == MARK_POINT && text_skip(&rest, ",")) ||
                 (mark == MARK_COMMA && text_skip(&rest, ".")) ||
                 skip_any(&rest, group_separators, COUNT_OF(group_separators));
    if (!found || rest.length == 0 || !is_digit(rest.data[0])) {
        return false;
    }
    *text = rest;
    return true;
}

/* Groups of three, or of two before the last as in India. Returns the digits taken, or -1. */
static int take_integer_part(struct text *text, enum decimal_mark mark, struct number *number)
{
    int length = take_digits(text, number);
    char point = mark == MARK_COMMA ? ',' : '.';
    if (text->length == 0 || text->data[0] == point || length == 0 || length > 3 ||
        number->count != length) {
        return length;
    }
    int group = 3;
    while (skip_separator(text, mark)) {
        group = take_digits(text, number);
        if (group != 3 && (group != 2 || mark != MARK_POINT)) {
            return -1;
        }
    }
    return group == 3 ? number->count : -1;
}

static bool take_exponent(struct text *text, struct number *number)
{
    if (!text_skip(text, "e") && !text_skip(text, "E")) {
        return true;
    }
    bool negative;
    int64_t exponent;
    skip_sign(text, &negative);
    if (text->length == 0 || !is_digit(text->data[0]) || !text_to_integer(*text, &exponent)) {
        return false;
    }
    number->exponent += (int)MIN(exponent, EXPONENT_MAX) * (negative ? -1 : 1);
    number->scientific = true;
    text->length = 0;
    return true;
}

static bool take_suffix(struct text text, bool had_currency, struct number *number)
{
    if (!take_exponent(&text, number)) {
        return false;
    }
    text = text_trim(text);
    int thousands = text_choice(text, "k|m|b|t") + 1;
    if (thousands > 0) {
        number->exponent += 3 * thousands;
        number->abbreviated = true;
        return true;
    }
    return text.length == 0 || (!had_currency && skip_currency(&text) && text.length == 0);
}

/* What may stand before the digits: a sign and a currency in either order, or a parenthesis. */
static bool take_prefix(struct text *text, bool *negative)
{
    bool had_currency = skip_currency(text);
    if (text->length > 2 && text->data[0] == '(' && text_drop(text, ")")) {
        *text = text_after(*text, 1);
        *negative = true;
    } else {
        skip_sign(text, negative);
    }
    return had_currency || skip_currency(text);
}

bool number_parse(struct text text, enum decimal_mark mark, struct number *out)
{
    out->count = out->exponent = 0;
    out->mantissa = 0;
    out->negative = out->scientific = out->abbreviated = false;
    if (text.length == 0) {
        return false;
    }
    bool had_currency = !is_digit(text.data[0]) && take_prefix(&text, &out->negative);
    int whole = take_integer_part(&text, mark, out);
    if (text.length > 0 && text.data[0] == (mark == MARK_COMMA ? ',' : '.')) {
        text = text_after(text, 1);
        out->exponent = -take_digits(&text, out);
    }
    return whole >= 0 && whole - out->exponent > 0 && out->count <= NUMBER_DIGITS_MAX &&
           (text.length == 0 || take_suffix(text, had_currency, out));
}

bool number_is_any(struct text text)
{
    struct number number;
    return number_parse(text, MARK_POINT, &number) || number_parse(text, MARK_COMMA, &number);
}

bool number_is_missing(struct text text)
{
    return text.length == 0 || (!is_digit(text.data[0]) &&
                                text_choice(text, "nan|null|n/a|#n/a|na|none|-|--|\\n") >= 0);
}

double number_to_double(const struct number *number)
{
    double value;
    if (number->count <= POWER_MAX && number->mantissa <= EXACT_DOUBLE_MAX &&
        abs(number->exponent) <= POWER_MAX) {
        double power = real_power_of_ten(abs(number->exponent));
        value = (double)(int64_t)number->mantissa;
        value = number->exponent < 0 ? value / power : value * power;
    } else {
        /* With no decimal mark in it, no locale can change its meaning. */
        char text[NUMBER_DIGITS_MAX + 16];
        snprintf(text, sizeof text, "0%.*se%d", number->count, number->digits, number->exponent);
        value = strtod(text, NULL);
    }
    return (number->negative ? -value : value) + 0.0;
}

/* The digit that counts 10^place. */
static int digit_at(const struct number *number, int place)
{
    int index = number->count - 1 - (place - number->exponent);
    return index >= 0 && index < number->count ? number->digits[index] - '0' : 0;
}

bool number_to_integer(const struct number *number, int shift, int64_t *out)
{
    int zeros = number->exponent + shift;
    int places = number->count == 0 ? 0 : number->count + zeros;
    if (places > POWER_MAX) {
        return false;
    }
    uint64_t value = 0;
    if (places > 0 && zeros >= 0) {
        value = number->mantissa * power_of_ten(zeros);
    } else {
        for (int i = 0; i < places; i++) {
            value = value * 10 + (uint64_t)(number->digits[i] - '0');
        }
    }
    *out = (int64_t)value;
    return value <= INT64_MAX;
}

static bool rounds_up(const struct number *number)
{
    int next = digit_at(number, -10);
    if (next != 5) {
        return next > 5;
    }
    for (int place = -11; place >= number->exponent; place--) {
        if (digit_at(number, place) != 0) {
            return true;
        }
    }
    return digit_at(number, -9) % 2 == 1;
}

bool number_to_volume(const struct number *number, struct volume *out)
{
    int64_t whole;
    if (number->exponent >= -9 && number_to_integer(number, 9, &whole)) {
        *out = (struct volume){(uint64_t)whole, 0};
        return true;
    }
    if (!number_to_integer(number, 0, &whole)) {
        return false;
    }
    uint64_t billionths = 0;
    for (int place = -1; place >= -9; place--) {
        billionths = billionths * 10 + (uint64_t)digit_at(number, place);
    }
    billionths += rounds_up(number);
    *out = volume_of((uint64_t)whole, billionths);
    return whole < INT64_MAX || billionths < BILLION;
}
