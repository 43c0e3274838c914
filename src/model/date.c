#include "model/date.h"

#include <stdio.h>
#include <time.h>

static struct tm broken_down(int64_t time_s)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){time_s}, &parts);
    return parts;
}

struct civil date_civil(int32_t date)
{
    struct tm parts = broken_down(date * DAY_S);
    return (struct civil){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
}

int date_weekday(int32_t date)
{
    return (int)floor_mod(date + 3, 7);
}

bool date_parse(struct text text, int32_t *date)
{
    int64_t year, month, day;
    if (text.length != 10 || text.data[4] != '-' || text.data[7] != '-' ||
        !text_to_integer((struct text){text.data, 4}, &year) ||
        !text_to_integer((struct text){text.data + 5, 2}, &month) ||
        !text_to_integer((struct text){text.data + 8, 2}, &day) ||
        !date_is_valid((int)year, (int)month, (int)day)) {
        return false;
    }
    *date = date_of((int)year, (int)month, (int)day);
    return true;
}

struct date_text date_format_time(int64_t time_s, char separator)
{
    struct date_text out;
    struct tm parts = broken_down(time_s);
    strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    out.text[10] = separator;
    return out;
}

struct date_text date_format(int32_t date)
{
    return date_format_time(date * DAY_S, '\0');
}

bool date_parse_clock(struct text text, int32_t *clock_s)
{
    int64_t total_s = 0;
    int parts = 0;
    for (struct text part; text_split(&text, ':', &part); parts++) {
        int64_t value;
        if (parts == 3 || part.length > 2 || (parts > 0 && part.length != 2) ||
            !text_to_integer(part, &value) || part.data[0] == '-' || value > 59) {
            return false;
        }
        total_s += value * (parts == 0 ? 3600 : parts == 1 ? 60 : 1);
    }
    *clock_s = (int32_t)total_s;
    return parts >= 2 && total_s <= DAY_S;
}

struct date_text date_format_range(int32_t first, int32_t last)
{
    struct date_text range;
    bool one = first >= last;
    snprintf(range.text, sizeof range.text, "%s %s%s%s", one ? "on" : "from",
             date_format(first).text, one ? "" : " to ", one ? "" : date_format(last).text);
    return range;
}
