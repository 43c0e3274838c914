#include "format/read/stamp.h"

#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "format/read/spelling.h"
#include "kernels/scan.h"

#define DAY_NUMBER_MIN 29221 /* 1980-01-01 */

struct stamp_style stamp_style_default(void)
{
    return (struct stamp_style){.unit_digits = UNIT_BY_MAGNITUDE, .base_date = NO_DATE};
}

/* 20250106, 202501061430, 20250106143000 and 20250106143000123. Read as epochs, all of these lie
 * before 1980 or centuries ahead. */
static bool parse_compact(struct text text, struct stamp *out)
{
    int32_t date;
    bool fits = text.length == 8 || text.length == 12 || text.length == 14 || text.length == 17;
    struct text digits = {text.data, 8};
    if (!fits || (memcmp(text.data, "19", 2) != 0 && memcmp(text.data, "20", 2) != 0) ||
        time_syntax_take_date(&digits, ORDER_UNKNOWN, &date) != STAMP_OK) {
        return false;
    }
    *out = (struct stamp){STAMP_DATE, .written_ns = date * DAY_NS};
    return text.length == 8 || time_syntax_add_clock(text_after(text, 8), 0, out);
}

static enum stamp_fault parse_offset_from_midnight(int32_t date, int unit_digits,
                                                   const struct number *number, struct stamp *out)
{
    int64_t elapsed_ns;
    if (unit_digits == UNIT_BY_MAGNITUDE) {
        return STAMP_NEEDS_UNIT;
    }
    if (!number_to_integer(number, unit_digits, &elapsed_ns) || number->negative ||
        elapsed_ns > 366 * DAY_NS) {
        return STAMP_OUT_OF_RANGE;
    }
    *out = (struct stamp){STAMP_LOCAL, date * DAY_NS + elapsed_ns, 0, true, unit_digits};
    return STAMP_OK;
}

static enum stamp_fault parse_epoch(int unit_digits, const struct number *number, struct stamp *out)
{
    int64_t whole, time_ns;
    if (number->scientific && number->exponent > 0) {
        return STAMP_ROUNDED;
    }
    if (!number_to_integer(number, 0, &whole)) {
        return STAMP_OUT_OF_RANGE;
    }
    int unit = unit_digits == UNIT_BY_MAGNITUDE ? epoch_unit_digits((uint64_t)whole) : unit_digits;
    if (!number_to_integer(number, unit, &time_ns)) {
        return unit_digits == UNIT_BY_MAGNITUDE ? STAMP_NEEDS_UNIT : STAMP_OUT_OF_RANGE;
    }
    *out = (struct stamp){STAMP_INSTANT, number->negative ? -time_ns : time_ns, 0, true, unit};
    bool is_implausible = unit_digits == UNIT_BY_MAGNITUDE && out->written_ns < EPOCH_GUESS_MIN_NS;
    return is_implausible ? STAMP_NEEDS_UNIT : STAMP_OK;
}

/* Parses a time of day, or a count of units since midnight, on a given date. */
static enum stamp_fault parse_on_date(const struct stamp_style *style, enum decimal_mark mark,
                                      int32_t date, struct text time, struct stamp *out)
{
    struct number number;
    if (style->clock_digits == 0 && number_parse(time, mark, &number) && !number.abbreviated) {
        return parse_offset_from_midnight(date, style->unit_digits, &number, out);
    }
    *out = (struct stamp){STAMP_DATE, .written_ns = date * DAY_NS};
    return time_syntax_add_clock(time, style->clock_digits, out) ? STAMP_OK : STAMP_UNREADABLE;
}

static bool ends_with_zone_name(struct text text)
{
    const char *space = memrchr(text.data, ' ', text.length);
    return space != NULL && text_end(text) - space > 3 && is_letter(space[1]) &&
           is_letter(text_end(text)[-1]);
}

static enum stamp_fault parse_field(const struct stamp_style *style, enum decimal_mark mark,
                                    struct text text, struct stamp *out)
{
    struct number number;
    bool looks_iso = text.length >= 10 && text.data[4] == '-';
    if (!looks_iso && style->unit_digits == UNIT_BY_MAGNITUDE && parse_compact(text, out)) {
        return STAMP_OK;
    }
    if (!looks_iso && number_parse(text, mark, &number) && !number.abbreviated) {
        return parse_epoch(style->unit_digits, &number, out);
    }
    int32_t date;
    struct text rest = text;
    enum stamp_fault fault =
        time_syntax_take_date(&rest, (enum date_order)style->date_order, &date);
    if (fault == STAMP_UNREADABLE) {
        *out = (struct stamp){0};
        bool is_clock =
            !(text.length > 4 && text.data[4] == '-') && time_syntax_add_clock(text, 0, out);
        return is_clock ? STAMP_NEEDS_DATE : fault;
    }
    *out = (struct stamp){STAMP_DATE, .written_ns = fault == STAMP_OK ? date * DAY_NS : 0};
    if (rest.length == 0 || time_syntax_add_clock(time_syntax_skip_separator(rest), 0, out)) {
        return fault;
    }
    return ends_with_zone_name(text) ? STAMP_NAMES_ZONE : STAMP_UNREADABLE;
}

/* A date column may hold spreadsheet day numbers. Those before 1980 are not accepted, since they
 * may count from 1960 or 1970 instead. Nor are fractions, which are too imprecise as times. */
static enum stamp_fault parse_date_field(const struct stamp_style *style, enum decimal_mark mark,
                                         struct text text, struct stamp *out)
{
    int64_t day;
    if (text.length == 5 && style->unit_digits == UNIT_BY_MAGNITUDE &&
        text_to_integer(text, &day) && day >= DAY_NUMBER_MIN) {
        *out = (struct stamp){STAMP_DATE, .written_ns = (date_of(1899, 12, 30) + day) * DAY_NS};
        return STAMP_OK;
    }
    return parse_field(style, mark, text, out);
}

static bool format_has(const char *format, const char *conversions)
{
    for (const char *at = format; (at = strchr(at, '%')) != NULL && at[1] != '\0'; at += 2) {
        if (strchr(conversions, at[1]) != NULL) {
            return true;
        }
    }
    return false;
}

/* strptime has no fractions, so it gets the parts of the format on each side of %f. */
static bool run_strptime(const char *format, const char *text, struct tm *parts,
                         int64_t *fraction_ns)
{
    char before[TIME_FORMAT_BYTES];
    const char *mark = strstr(format, "%f");
    text_copy(mark == NULL ? text_of(format) : text_between(format, mark), before, sizeof before);
    const char *rest = strptime(text, before, parts);
    if (rest != NULL && mark != NULL) {
        struct text digits = text_of(rest);
        rest = time_syntax_take_fraction(&digits, fraction_ns)
                   ? strptime(digits.data, mark + 2, parts)
                   : NULL;
    }
    if (rest != NULL && mark != NULL && format_has(mark + 2, "p") && format_has(before, "I")) {
        /* strptime() keeps no state between calls, so %p was not applied. */
        parts->tm_hour += strcasestr(text, "pm") != NULL ? 12 : 0;
    }
    return rest != NULL && *rest == '\0';
}

static enum stamp_fault parse_formatted(const struct stamp_style *style, struct text date,
                                        struct text time, struct stamp *out)
{
    char text[128];
    struct tm parts = {.tm_mday = 1};
    int64_t fraction_ns = 0;
    int length =
        snprintf(text, sizeof text, "%.*s%s%.*s", (int)date.length,
                 date.data == NULL ? "" : date.data, date.length > 0 && time.length > 0 ? " " : "",
                 (int)time.length, time.data == NULL ? "" : time.data);
    if ((size_t)length >= sizeof text || !run_strptime(style->format, text, &parts, &fraction_ns)) {
        return STAMP_UNREADABLE;
    }
    int32_t day = style->base_date;
    if (format_has(style->format, "YyFDxcs")) {
        if (!date_is_valid(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday)) {
            return STAMP_OUT_OF_RANGE;
        }
        day = date_of(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
    } else if (day == NO_DATE) {
        return STAMP_NEEDS_DATE;
    }
    int64_t clock_s = (parts.tm_hour * 60 + parts.tm_min) * 60 + MIN(parts.tm_sec, 59);
    *out = (struct stamp){.written_ns = day * DAY_NS + clock_s * SECOND_NS + fraction_ns};
    out->offset_s = (int32_t)parts.tm_gmtoff;
    out->kind = format_has(style->format, "zs")          ? STAMP_INSTANT
                : format_has(style->format, "HIklTRrXc") ? STAMP_LOCAL
                                                         : STAMP_DATE;
    return STAMP_OK;
}

static enum stamp_fault parse_pair(const struct stamp_style *style, enum decimal_mark mark,
                                   struct text date, struct text time, struct stamp *out)
{
    struct stamp_style date_style = *style;
    date_style.unit_digits = UNIT_BY_MAGNITUDE;
    enum stamp_fault fault = parse_date_field(&date_style, mark, date, out);
    if (fault != STAMP_OK) {
        return fault == STAMP_NEEDS_UNIT ? STAMP_UNREADABLE : fault;
    }
    if (floor_mod(out->written_ns, DAY_NS) != 0) {
        return STAMP_UNREADABLE;
    }
    return parse_on_date(style, mark, (int32_t)(out->written_ns / DAY_NS), time, out);
}

enum stamp_fault stamp_parse(const struct stamp_style *style, enum decimal_mark mark,
                             struct text date, struct text time, struct stamp *out)
{
    enum stamp_fault fault;
    if (style->format[0] != '\0') {
        fault = parse_formatted(style, date, time, out);
    } else if (date.data != NULL && time.data != NULL) {
        fault = parse_pair(style, mark, date, time, out);
    } else if (style->base_date != NO_DATE && time.data != NULL) {
        fault = parse_on_date(style, mark, style->base_date, time, out);
    } else {
        fault = time.data != NULL ? parse_field(style, mark, time, out)
                                  : parse_date_field(style, mark, date, out);
    }
    if (fault == STAMP_OK &&
        (out->written_ns < TIME_MIN_S * SECOND_NS || out->written_ns >= TIME_MAX_S * SECOND_NS)) {
        return STAMP_OUT_OF_RANGE;
    }
    return fault;
}

const char *stamp_fault_text(enum stamp_fault fault)
{
    static const char *const texts[] = {
        [STAMP_OK] = "is valid",
        [STAMP_UNREADABLE] = "is not a date or time in a known spelling; see --time-format",
        [STAMP_NEEDS_UNIT] = ("is no epoch since 1980: give --time-unit, with --date if it counts "
                              "from midnight; format a spreadsheet's day numbers as dates"),
        [STAMP_NAMES_ZONE] =
            "ends with a zone's name: give --input-zone, and a --time-format that ends with %Z",
        [STAMP_NEEDS_ORDER] =
            "may have the day or the month first: give --dates dmy or --dates mdy",
        [STAMP_NEEDS_DATE] = "has no date: give --date",
        [STAMP_ROUNDED] = "has lost digits, as when a spreadsheet saves an epoch; use the original",
        [STAMP_OUT_OF_RANGE] = "is outside the years 1700 to 2200",
    };
    return texts[fault];
}

bool stamp_is_any(struct text text)
{
    struct stamp_style style = stamp_style_default();
    enum stamp_fault fault = parse_field(&style, MARK_POINT, text, &(struct stamp){0});
    return fault == STAMP_OK || fault == STAMP_NEEDS_ORDER || fault == STAMP_NEEDS_DATE;
}

enum date_order stamp_order_of(struct text text)
{
    int32_t date;
    bool day_first =
        time_syntax_take_date(&(struct text){text.data, text.length}, ORDER_DMY, &date) == STAMP_OK;
    bool month_first = time_syntax_take_date(&text, ORDER_MDY, &date) == STAMP_OK;
    return day_first == month_first ? ORDER_UNKNOWN : day_first ? ORDER_DMY : ORDER_MDY;
}
