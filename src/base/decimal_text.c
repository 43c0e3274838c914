#include "base/decimal_text.h"

#include <math.h>

#include "base/json.h"

#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1075
#define DECIMALS_MAX 22 /* A mantissa times 10^22 fits in 127 bits. */

char *decimal_text_padded(char *at, uint64_t value, int digits)
{
    for (int i = digits; i-- > 0; value /= 10) {
        at[i] = (char)('0' + value % 10);
    }
    return at + digits;
}

static int count_digits(uint64_t value)
{
    int digits = 1;
    for (uint64_t limit = 10; digits < 20 && value >= limit; limit *= 10) {
        digits++;
    }
    return digits;
}

char *decimal_text_integer(char *at, uint64_t value)
{
    return decimal_text_padded(at, value, count_digits(value));
}

char *decimal_text_fraction(char *at, uint32_t billionths)
{
    if (billionths == 0) {
        return at;
    }
    *at = '.';
    at = decimal_text_padded(at + 1, billionths, 9);
    while (at[-1] == '0') {
        at--;
    }
    return at;
}

static char *write_scaled(char *at, uint64_t digits, int decimals)
{
    int length = count_digits(digits);
    int whole = length > decimals ? length - decimals : 1;
    if (decimals == 0) {
        return decimal_text_padded(at, digits, length);
    }
    char *end = decimal_text_padded(at + 1, digits, whole + decimals);
    for (int i = 0; i < whole; i++) {
        at[i] = at[i + 1];
    }
    at[whole] = '.';
    return end;
}

/* The value is mantissa / 2^shift. A decimal reads back as it if it is nearer than half the way to
 * the next double, and below a power of two that way is half as long. */
char *decimal_text_real(char *at, double value)
{
    if (value == 0) {
        return decimal_text_integer(at, 0);
    }
    *at = '-';
    at += value < 0;
    value = fabs(value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & ((UINT64_C(1) << MANTISSA_BITS) - 1);
    int shift = EXPONENT_BIAS - (int)(bits >> MANTISSA_BITS);
    __uint128_t scaled = fraction | UINT64_C(1) << MANTISSA_BITS;
    __uint128_t way = 1;
    for (int decimals = 0; shift > 0 && shift < 126 && decimals <= DECIMALS_MAX;
         decimals++, scaled *= 10, way *= 10) {
        __uint128_t digits = ((scaled >> (shift - 1)) + 1) >> 1;
        __uint128_t rounded = digits << shift;
        if ((rounded >= scaled ? (rounded - scaled) * 2
                               : (scaled - rounded) * (fraction == 0 ? 4 : 2)) < way) {
            return write_scaled(at, (uint64_t)digits, decimals);
        }
    }
    struct real_text real = real_format(value);
    return mempcpy(at, real.text, strlen(real.text));
}
