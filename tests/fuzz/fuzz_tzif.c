/* Time zone files, and the table that comes of one. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct zone *zone;
    if (!zone_create("test", (struct text){(const char *)data, size}, &zone, &(struct error){0})) {
        return 0;
    }
    for (size_t i = 1; i < zone->count; i++) {
        const struct transition *change = &zone->table[i];
        REQUIRE(change->at_s > change[-1].at_s && change->before_s == change[-1].offset_s);
        REQUIRE(zone_offset(zone, change->at_s) == change->offset_s);
    }
    for (int64_t local_s = TIME_MIN_S; local_s < TIME_MAX_S; local_s += 5000 * DAY_S) {
        zone_to_utc(zone, local_s, NULL);
    }
    zone_destroy(zone);
    return 0;
}
