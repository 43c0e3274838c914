/* Dates as days from 1970-01-01, to and from their calendar form. */
#pragma once

#include "base/text.h"
#include "model/civil.h"

/* Bounds on the trading date of any tick, with a margin. */
#define DATE_FIRST ((int32_t)(TIME_MIN_S / DAY_S) - 40)
#define DATE_LAST ((int32_t)(TIME_MAX_S / DAY_S) + 40)

#define WEEKDAY_NAMES "mon|tue|wed|thu|fri|sat|sun"

struct civil {
    int year, month, day;
};

struct date_text {
    char text[32];
};

struct civil date_civil(int32_t date);

/* 0 for Monday to 6 for Sunday. */
int date_weekday(int32_t date);

/* Exactly YYYY-MM-DD. */
bool date_parse(struct text text, int32_t *date);

/* "2025-01-06" */
struct date_text date_format(int32_t date);

/* "on 2025-01-06", or "from 2025-01-06 to 2025-01-10". */
struct date_text date_format_range(int32_t first, int32_t last);

/* "2025-01-06T14:30:00", with `separator` for the T. */
struct date_text date_format_time(int64_t time_s, char separator);

/* H:MM or H:MM:SS, up to 24:00, as seconds after midnight. */
bool date_parse_clock(struct text text, int32_t *clock_s);
