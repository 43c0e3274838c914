/* A time zone as a table of transitions. Immutable once made, so any thread may read it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "model/civil.h"

#define ZONE_NAME_BYTES 64

struct zone {
    char name[ZONE_NAME_BYTES];
    struct transition *table; /* The first entry is from before any valid time. */
    size_t count, capacity;
};

/* A zone that is always `offset_s` ahead of UTC. */
struct zone *zone_create_fixed(const char *name, int32_t offset_s);

/* From a TZif file (RFC 8536), with its final POSIX rule expanded up to YEAR_MAX. */
MUST_USE bool zone_create(const char *name, struct text tzif, struct zone **out, struct error *err);

/* From the system's tzdata, in $TZDIR or /usr/share/zoneinfo. `name` is an IANA name, UTC, a
 * fixed offset such as -05:00, or a zone's clock moved by an offset: America/New_York+07:00. */
MUST_USE bool tzdata_load(const char *name, struct zone **out, struct error *err);

/* To and from the "TIME:OFFSET,..." that the database keeps. */
void zone_save(const struct zone *zone, struct buffer *out);
struct zone *zone_load(const char *name, struct text saved);

/* A zone that follows `older` before `at_s`, and `newer` from then on. */
struct zone *zone_splice(const struct zone *older, const struct zone *newer, int64_t at_s);

/* Whether they have the same offsets at all times. */
bool zone_equal(const struct zone *a, const struct zone *b);

struct zone *zone_copy(const struct zone *zone);
void zone_destroy(struct zone *zone);

/* How far ahead of UTC the zone is at an instant. */
int32_t zone_offset(const struct zone *zone, int64_t time_s);

/* The instant of a local time, by the rule of local_offset(). `kind` may be NULL. */
int64_t zone_to_utc(const struct zone *zone, int64_t local_s, enum local_kind *kind);
