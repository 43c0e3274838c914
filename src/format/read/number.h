/* Numbers as people write them: 1,234.5  1.234,5  1 234  $12  (3.5)  1.3e-9  27.56K */
#pragma once

#include "base/text.h"
#include "model/fold.h"

#define NUMBER_DIGITS_MAX 100

/* With MARK_UNKNOWN, a point is the decimal mark but a comma is not a thousands separator. */
enum decimal_mark { MARK_UNKNOWN, MARK_POINT, MARK_COMMA };

/* digits x 10^exponent, exactly. */
struct number {
    char digits[NUMBER_DIGITS_MAX]; /* Without leading zeros. */
    int count;
    int exponent;
    uint64_t mantissa; /* The digits' value, where there are at most 19. */
    bool negative;
    bool scientific;  /* Written with an exponent. */
    bool abbreviated; /* Written with K, M, B or T. */
};

bool number_parse(struct text text, enum decimal_mark mark, struct number *out);

/* Whether it parses with either decimal mark. */
bool number_is_any(struct text text);

/* Whether a field is one of the ways to say that there is no value: empty, NaN, null, N/A, -. */
bool number_is_missing(struct text text);

/* The nearest double, or an infinity. Never -0. */
double number_to_double(const struct number *number);

/* The magnitude times 10^shift, without its fraction. False past 2^63. */
bool number_to_integer(const struct number *number, int shift, int64_t *out);

/* The magnitude to the nearest billionth, halves to even. False from 2^63 units. */
bool number_to_volume(const struct number *number, struct volume *out);
