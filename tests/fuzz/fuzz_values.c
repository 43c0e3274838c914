/* Numbers and times. The input is a value, then perhaps a line with a date for it, and then perhaps
 * a line with a time format. */
#include "base/memory.h"
#include "fuzz.h"

static void check_against_strtod(struct text text, const struct number *number)
{
    char *copy = memory_string(text.data, text.length);
    char *end;
    double expected = strtod(copy, &end);
    REQUIRE(end != copy + text.length || number_to_double(number) == expected);
    free(copy);
}

static void check_number(struct text text, enum decimal_mark mark)
{
    struct number number;
    struct volume volume;
    int64_t whole;
    if (!number_parse(text, mark, &number)) {
        return;
    }
    REQUIRE(!number_is_missing(text) && !isnan(number_to_double(&number)));
    if (mark != MARK_COMMA) {
        check_against_strtod(text, &number);
    }
    if (number_to_volume(&number, &volume)) {
        double units = ((double)volume.high * 0x1p64 + (double)volume.low) / 1e9;
        REQUIRE(fabs(units - fabs(number_to_double(&number))) <= 1e-9 + units * 1e-12);
        REQUIRE(number_to_integer(&number, 0, &whole) && whole >= 0);
    }
}

static void check_stamp(const struct stamp_style *style, struct text date, struct text time)
{
    struct stamp stamp;
    if (stamp_parse(style, MARK_POINT, date, time, &stamp) == STAMP_OK) {
        REQUIRE(stamp.written_ns >= TIME_MIN_S * SECOND_NS &&
                stamp.written_ns < TIME_MAX_S * SECOND_NS);
        REQUIRE(labs(stamp.offset_s) <= 100 * 3600 + 3600);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct stamp_style styles[] = {
        {UNIT_BY_MAGNITUDE, ORDER_UNKNOWN, 0, NO_DATE, ""},
        {UNIT_BY_MAGNITUDE, ORDER_DMY, 4, NO_DATE, ""},
        {UNIT_BY_MAGNITUDE, ORDER_MDY, 6, NO_DATE, ""},
        {UNIT_BY_MAGNITUDE, ORDER_MDY, 9, 20000, ""},
        {9, ORDER_DMY, 0, NO_DATE, ""},
        {0, ORDER_DMY, 0, NO_DATE, ""},
        {6, ORDER_MDY, 0, 20000, ""},
    };
    struct text rest = {(const char *)data, size};
    struct text value = text_of("");
    struct text date = {0};
    struct text format = text_of("");
    (void)(text_line(&rest, &value) && text_line(&rest, &date) && text_line(&rest, &format));
    date.data = date.length > 0 ? date.data : NULL;
    for (enum decimal_mark mark = MARK_UNKNOWN; mark <= MARK_COMMA; mark++) {
        check_number(value, mark);
    }
    stamp_is_any(value);
    stamp_order_of(value);
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        struct stamp_style style = styles[i];
        text_copy(format, style.format, sizeof style.format);
        check_stamp(&style, date, value);
    }
    return 0;
}
