#include "markets.h"

#include "model/zone.h"
#include "support.h"

struct zone *zone_named(const char *name)
{
    struct zone *zone = NULL;
    struct error err;
    ck_assert_msg(tzdata_load(name, &zone, &err), "%s", err.text);
    return zone;
}

struct market *market_in(const char *zone, struct market_options terms)
{
    struct market *market = NULL;
    struct error err;
    ck_assert_msg(market_create(zone_named(zone), &terms, &market, &err), "%s", err.text);
    return market;
}

struct market *market_of_new_york(void)
{
    return market_in("America/New_York", (struct market_options){"09:30-16:00", "mon-fri",
                                                                 "2025-07-03@13:00,2025-07-04"});
}

struct market *market_of_chicago(void)
{
    return market_in("America/Chicago", (struct market_options){"17:00-16:00", "mon-fri"});
}

struct interval interval_named(const char *name)
{
    struct interval interval = {0};
    struct error err;
    ck_assert_msg(interval_parse(text_of(name), &interval, &err), "%s", err.text);
    return interval;
}
