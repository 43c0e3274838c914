/* Writes numbers as decimals, fast enough for millions of rows. Each function writes at most
 * DECIMAL_TEXT_BYTES, with no NUL, and returns the end. */
#pragma once

#include <stdint.h>

#define DECIMAL_TEXT_BYTES 48

char *decimal_text_integer(char *at, uint64_t value);

/* Exactly that many digits, with leading zeros. */
char *decimal_text_padded(char *at, uint64_t value, int digits);

/* A point and the digits of `billionths`, without trailing zeros; nothing for 0. */
char *decimal_text_fraction(char *at, uint32_t billionths);

/* The fewest digits that read back as the same finite double. A value from 2^52 on, or one that
 * needs more than 22 decimals, is left to real_format(), and may get an exponent. */
char *decimal_text_real(char *at, double value);
