#include "model/zone.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "model/date.h"

#define TZIF_MAX_BYTES (1 << 20)
#define SHIFT_MAX_S (10 * 3600) /* Keeps every zone within a day of UTC. */
#define TZIF_HEADER_BYTES 44
#define TZIF_TYPE_BYTES 6
#define BEFORE_ALL_S (2 * TIME_MIN_S)

struct tzif_counts {
    size_t ut, standard, leaps, times, types, characters;
};

/* "Mm.w.d/time": weekday d (0 is Sunday) of week w (5 is the last) of month m. */
struct yearly_rule {
    int month, week, weekday;
    int32_t clock_s;
};

static int64_t big_endian(const char *data, int bytes)
{
    uint64_t value = (data[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (int i = 0; i < bytes; i++) {
        value = value << 8 | (uint8_t)data[i];
    }
    return (int64_t)value;
}

static void add_transition(struct zone *zone, int64_t at_s, int32_t offset_s)
{
    struct transition last = zone->table[zone->count - 1];
    if (at_s > last.at_s && offset_s != last.offset_s) {
        RESERVE(zone->table, zone->capacity, zone->count + 1);
        zone->table[zone->count++] = (struct transition){at_s, last.offset_s, offset_s};
    }
}

/* Takes a header and the block that it describes, whose times are `time_bytes` wide. */
static bool take_block(struct text *file, size_t time_bytes, struct tzif_counts *counts,
                       const char **block)
{
    if (file->length < TZIF_HEADER_BYTES || memcmp(file->data, "TZif", 4) != 0) {
        return false;
    }
    size_t *fields[] = {&counts->ut,    &counts->standard, &counts->leaps,
                        &counts->times, &counts->types,    &counts->characters};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        *fields[i] = (uint32_t)big_endian(file->data + 20 + 4 * i, 4);
    }
    size_t bytes = TZIF_HEADER_BYTES + counts->times * (time_bytes + 1) +
                   counts->types * TZIF_TYPE_BYTES + counts->characters +
                   counts->leaps * (time_bytes + 4) + counts->standard + counts->ut;
    if (bytes > file->length || counts->types == 0) {
        return false;
    }
    *block = file->data + TZIF_HEADER_BYTES;
    *file = text_after(*file, bytes);
    return true;
}

static bool read_transitions(struct zone *zone, const struct tzif_counts *counts, const char *block,
                             int64_t *last_s)
{
    const char *indices = block + counts->times * 8;
    const char *types = indices + counts->times;
    zone->table[0].before_s = zone->table[0].offset_s = (int32_t)big_endian(types, 4);
    for (size_t i = 0; i < counts->times; i++) {
        size_t type = (uint8_t)indices[i];
        if (type >= counts->types) {
            return false;
        }
        *last_s = big_endian(block + i * 8, 8);
        add_transition(zone, *last_s, (int32_t)big_endian(types + type * TZIF_TYPE_BYTES, 4));
    }
    return true;
}

static int take_number(struct text *rule)
{
    int value = 0;
    for (; rule->length > 0 && is_digit(rule->data[0]) && value < 1000;
         *rule = text_after(*rule, 1)) {
        value = value * 10 + (rule->data[0] - '0');
    }
    return value;
}

static int32_t take_clock(struct text *rule)
{
    int sign = !text_skip(rule, "+") && text_skip(rule, "-") ? -1 : 1;
    int32_t clock_s = take_number(rule) * 3600;
    for (int unit_s = 60; unit_s > 0 && text_skip(rule, ":"); unit_s /= 60) {
        clock_s += take_number(rule) * unit_s;
    }
    return sign * clock_s;
}

static void skip_abbreviation(struct text *rule)
{
    struct text name;
    if (text_skip(rule, "<")) {
        text_split(rule, '>', &name);
    }
    text_take_while(rule, is_letter);
}

static bool take_yearly(struct text *rule, struct yearly_rule *out)
{
    if (!text_skip(rule, ",M")) {
        return false;
    }
    out->month = take_number(rule);
    out->week = text_skip(rule, ".") ? take_number(rule) : 0;
    out->weekday = text_skip(rule, ".") ? take_number(rule) : 7;
    out->clock_s = text_skip(rule, "/") ? take_clock(rule) : 2 * 3600;
    return out->month >= 1 && out->month <= 12 && out->week >= 1 && out->week <= 5 &&
           out->weekday <= 6;
}

static int64_t yearly_local_s(const struct yearly_rule *rule, int year)
{
    int32_t first = date_of(year, rule->month, 1);
    int day = (rule->weekday + 6 - date_weekday(first) + 7) % 7 + (rule->week - 1) * 7;
    day -= day >= days_in_month(year, rule->month) ? 7 : 0;
    return (first + day) * DAY_S + rule->clock_s;
}

/* The POSIX rule, such as "EST5EDT,M3.2.0,M11.1.0", holds after the last listed transition. */
static bool unroll_rule(struct zone *zone, struct text rule, int64_t last_s)
{
    skip_abbreviation(&rule);
    int32_t standard_s = -take_clock(&rule);
    skip_abbreviation(&rule);
    if (rule.length == 0 || memmem(rule.data, rule.length, ",J365/", 6) != NULL) {
        return true; /* No further clock changes: the last transition's offset stays. */
    }
    int32_t daylight_s = rule.data[0] == ',' ? standard_s + 3600 : -take_clock(&rule);
    struct yearly_rule start, end;
    if (!take_yearly(&rule, &start) || !take_yearly(&rule, &end)) {
        return false;
    }
    for (int year = 1970; year <= YEAR_MAX; year++) {
        int64_t at_s[2] = {yearly_local_s(&start, year) - standard_s,
                           yearly_local_s(&end, year) - daylight_s};
        for (int i = 0; i < 2; i++) {
            int which = i ^ (at_s[1] < at_s[0]);
            if (at_s[which] > last_s) {
                add_transition(zone, at_s[which], which == 0 ? daylight_s : standard_s);
            }
        }
    }
    return true;
}

struct zone *zone_create_fixed(const char *name, int32_t offset_s)
{
    struct zone *zone = memory_new(1, sizeof *zone);
    text_copy(text_of(name), zone->name, sizeof zone->name);
    RESERVE(zone->table, zone->capacity, 1);
    zone->table[zone->count++] = (struct transition){BEFORE_ALL_S, offset_s, offset_s};
    return zone;
}

bool zone_create(const char *name, struct text tzif, struct zone **out, struct error *err)
{
    struct zone *zone = zone_create_fixed(name, 0);
    struct tzif_counts counts;
    const char *block;
    int64_t last_s = BEFORE_ALL_S;
    /* The first block repeats the second in 32 bits. Unix time has no leap seconds. */
    if (!take_block(&tzif, 4, &counts, &block) || !take_block(&tzif, 8, &counts, &block) ||
        counts.leaps != 0 || !read_transitions(zone, &counts, block, &last_s) ||
        !unroll_rule(zone, text_trim(tzif), last_s)) {
        zone_destroy(zone);
        return error_set(err, ERROR_CONFIG, "'%s' is not a usable time zone file", name);
    }
    *out = zone;
    return true;
}

/* A stream's hello can name a zone, so a name must not reach outside the folder. "localtime" is a
 * link to the machine's own zone, which would move stored days when the database moves. */
static bool is_zone_name(const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        if (!is_letter(*at) && !is_digit(*at) && strchr("/_+-", *at) == NULL) {
            return false;
        }
    }
    return is_letter(name[0]) && strcmp(name, "localtime") != 0;
}

/* Removes an offset such as +07:00 from the end of a name, and returns it, or 0. It has a colon,
 * unlike the end of Etc/GMT+7. */
static int32_t take_offset_s(struct text *name)
{
    for (size_t at = 0; at < name->length; at++) {
        char sign = name->data[at];
        int32_t offset_s;
        if ((sign == '+' || sign == '-') &&
            date_parse_clock(text_after(*name, at + 1), &offset_s)) {
            name->length = at;
            return sign == '-' ? -offset_s : offset_s;
        }
    }
    return 0;
}

static bool read_zone_file(struct text name, struct buffer *file)
{
    const char *folder = getenv("TZDIR");
    char copy[ZONE_NAME_BYTES];
    struct buffer path = {0};
    buffer_printf(&path, "%s/%.*s", folder == NULL ? "/usr/share/zoneinfo" : folder,
                  TEXT_ARGS(name));
    bool found = text_copy(name, copy, sizeof copy) && is_zone_name(copy) &&
                 file_read(path.data, TZIF_MAX_BYTES, file, &(struct error){0});
    buffer_release(&path);
    return found;
}

bool tzdata_load(const char *name, struct zone **out, struct error *err)
{
    struct text base = text_of(name);
    int32_t offset_s = strlen(name) < ZONE_NAME_BYTES ? take_offset_s(&base) : 0;
    if (text_choice(base, "utc") == 0 || (base.length == 0 && name[0] != '\0')) {
        *out = zone_create_fixed(text_is(base, name) ? "UTC" : name, offset_s);
        return true;
    }
    struct buffer file = {0};
    bool ok = abs(offset_s) <= SHIFT_MAX_S && read_zone_file(base, &file)
                  ? zone_create(name, buffer_text(&file), out, err)
                  : error_set(err, ERROR_CONFIG,
                              "unknown time zone '%s': use a name from tzdata, such as "
                              "America/New_York, or an offset such as -05:00",
                              name);
    for (size_t i = 0; ok && i < (*out)->count; i++) {
        (*out)->table[i].before_s += offset_s;
        (*out)->table[i].offset_s += offset_s;
    }
    buffer_release(&file);
    return ok;
}

void zone_save(const struct zone *zone, struct buffer *out)
{
    for (size_t i = 0; i < zone->count; i++) {
        buffer_printf(out, "%s%" PRId64 ":%d", i == 0 ? "" : ",", zone->table[i].at_s,
                      zone->table[i].offset_s);
    }
}

struct zone *zone_load(const char *name, struct text saved)
{
    struct zone *zone = NULL;
    for (struct text change, time;
         text_split(&saved, ',', &change) && text_split(&change, ':', &time);) {
        int64_t at_s = 0;
        int64_t offset_s = 0;
        text_to_integer(time, &at_s);
        text_to_integer(change, &offset_s);
        zone = zone != NULL ? zone : zone_create_fixed(name, (int32_t)offset_s);
        add_transition(zone, at_s, (int32_t)offset_s);
    }
    return zone != NULL ? zone : zone_create_fixed(name, 0);
}

struct zone *zone_splice(const struct zone *older, const struct zone *newer, int64_t at_s)
{
    struct zone *zone = zone_create_fixed(older->name, older->table[0].offset_s);
    for (size_t i = 0; i < older->count && older->table[i].at_s < at_s; i++) {
        add_transition(zone, older->table[i].at_s, older->table[i].offset_s);
    }
    add_transition(zone, at_s, zone_offset(newer, at_s));
    for (size_t i = 0; i < newer->count; i++) {
        if (newer->table[i].at_s > at_s) {
            add_transition(zone, newer->table[i].at_s, newer->table[i].offset_s);
        }
    }
    return zone;
}

bool zone_equal(const struct zone *a, const struct zone *b)
{
    return a->count == b->count && memcmp(a->table, b->table, a->count * sizeof *a->table) == 0;
}

struct zone *zone_copy(const struct zone *zone)
{
    struct zone *copy = zone_create_fixed(zone->name, 0);
    RESERVE(copy->table, copy->capacity, zone->count);
    memcpy(copy->table, zone->table, zone->count * sizeof *zone->table);
    copy->count = zone->count;
    return copy;
}

void zone_destroy(struct zone *zone)
{
    if (zone != NULL) {
        free(zone->table);
        free(zone);
    }
}

int32_t zone_offset(const struct zone *zone, int64_t time_s)
{
    size_t at = 0;
    for (size_t end = zone->count; end - at > 1;) {
        size_t middle = at + (end - at) / 2;
        if (zone->table[middle].at_s <= time_s) {
            at = middle;
        } else {
            end = middle;
        }
    }
    return zone->table[at].offset_s;
}

int64_t zone_to_utc(const struct zone *zone, int64_t local_s, enum local_kind *kind)
{
    enum local_kind unused;
    return local_s -
           local_offset(zone->table, (uint32_t)zone->count, local_s, kind == NULL ? &unused : kind);
}
