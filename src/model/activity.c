#include "model/activity.h"

#include <inttypes.h>

#include "base/memory.h"

#define UNITS_MAX INT64_C(999999999999999999)
#define DECIMALS 9

static const char *const words[] = {
    [ACTIVITY_TICK] = "tick", [ACTIVITY_VOLUME] = "volume", [ACTIVITY_DOLLAR] = "dollar"};

static enum activity_kind take_kind(struct text *text)
{
    for (enum activity_kind kind = ACTIVITY_TICK; kind < COUNT_OF(words); kind++) {
        if (text_skip(text, words[kind])) {
            return kind;
        }
    }
    return ACTIVITY_NONE;
}

bool activity_is_meant(struct text text)
{
    return take_kind(&text) != ACTIVITY_NONE;
}

static bool parse_amount(struct text text, struct activity *out)
{
    struct text whole = text_take_while(&text, is_digit);
    struct text fraction = text_skip(&text, ".") ? text_take_while(&text, is_digit) : text_of("");
    int64_t units = 0;
    if (text.length > 0 || fraction.length > DECIMALS ||
        (whole.length > 0 && !text_to_integer(whole, &units)) || units > UNITS_MAX) {
        return false;
    }
    out->units = (uint64_t)units;
    for (size_t i = 0; i < DECIMALS; i++) {
        out->billionths =
            out->billionths * 10 + (i < fraction.length ? (uint32_t)(fraction.data[i] - '0') : 0);
    }
    return out->billionths > 0 ? out->kind != ACTIVITY_TICK : units > 0;
}

bool activity_parse(struct text text, struct activity *out, struct error *err)
{
    struct text rest = text;
    *out = (struct activity){take_kind(&rest)};
    return (out->kind != ACTIVITY_NONE && text_skip(&rest, ":") && parse_amount(rest, out)) ||
           error_set(err, ERROR_CONFIG,
                     "'%s' is not like tick:100, volume:2.5 or dollar:1000000: the number is above "
                     "0, with at most 18 digits and, except for ticks, 9 decimals",
                     SHOWN(text));
}

struct interval_name activity_name(struct activity activity)
{
    struct interval_name name;
    int length = snprintf(name.text, sizeof name.text, "%s:%" PRIu64 ".%09" PRIu32,
                          words[activity.kind], activity.units, activity.billionths);
    while (name.text[length - 1] == '0') {
        length--;
    }
    name.text[length - (name.text[length - 1] == '.')] = '\0';
    return name;
}

bool activities_add(struct activities *list, struct activity activity)
{
    for (size_t i = 0; i < list->count; i++) {
        if (activity_equal(list->items[i], activity)) {
            return true;
        }
    }
    if (list->count == ACTIVITIES_MAX) {
        return false;
    }
    list->items[list->count++] = activity;
    return true;
}
