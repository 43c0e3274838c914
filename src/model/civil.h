/* Dates, epochs and local times. A date is a count of days from 1970-01-01. */
#pragma once

#include "base/rule.h"

#define YEAR_MIN 1700
#define YEAR_MAX 2200
#define TIME_MIN_S INT64_C(-8520336000) /* The start of YEAR_MIN. */
#define TIME_MAX_S INT64_C(7289654400)  /* The end of YEAR_MAX. */

/* 1980. A smaller epoch could be in any unit, or count from midnight. */
#define EPOCH_GUESS_MIN_NS (INT64_C(315532800) * SECOND_NS)

RULE int days_in_month(int year, int month)
{
    if (month == 2) {
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    }
    return 30 + (month + month / 8) % 2;
}

RULE bool date_is_valid(int year, int month, int day)
{
    return year >= YEAR_MIN && year <= YEAR_MAX && month >= 1 && month <= 12 && day >= 1 &&
           day <= days_in_month(year, month);
}

/* Counts years from March, which puts the leap day last. year > 0. */
RULE int32_t date_of(int year, int month, int day)
{
    int years = year - (month <= 2);
    int months = (month + 9) % 12;
    int leap_days = years / 4 - years / 100 + years / 400;
    return years * 365 + leap_days + (153 * months + 2) / 5 + day - 719469;
}

/* An epoch's unit by its magnitude, as the power of ten that turns it into nanoseconds. */
RULE int epoch_unit_digits(uint64_t whole)
{
    return 3 * ((whole < UINT64_C(100000000000)) + (whole < UINT64_C(100000000000000)) +
                (whole < UINT64_C(100000000000000000)));
}

/* From `at_s` (UTC) on, a zone is `offset_s` ahead of UTC, and was `before_s` ahead until then. */
struct transition {
    int64_t at_s;
    int32_t before_s, offset_s;
};

enum local_kind { LOCAL_UNIQUE, LOCAL_REPEATED, LOCAL_SKIPPED };

/* The UTC offset of a local time. A time that a clock change repeats or skips gets the offset from
 * before the change, so a repeated time means its first occurrence and a skipped one moves forward
 * by the gap. The table's first entry must precede any valid time. */
RULE int32_t local_offset(const GLOBAL struct transition *table, uint32_t count, int64_t local_s,
                          enum local_kind *kind)
{
    uint32_t at = 0;
    for (uint32_t end = count; end - at > 1;) {
        uint32_t middle = at + (end - at) / 2;
        const GLOBAL struct transition *probe = &table[middle];
        int32_t least_s = probe->before_s < probe->offset_s ? probe->before_s : probe->offset_s;
        if (probe->at_s + least_s <= local_s) {
            at = middle;
        } else {
            end = middle;
        }
    }
    const GLOBAL struct transition *change = &table[at];
    *kind = LOCAL_UNIQUE;
    if (local_s < change->at_s + change->before_s) {
        *kind = LOCAL_REPEATED;
    } else if (local_s < change->at_s + change->offset_s) {
        *kind = LOCAL_SKIPPED;
    }
    return *kind == LOCAL_UNIQUE ? change->offset_s : change->before_s;
}
