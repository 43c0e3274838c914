#include "format/detect/infer_values.h"

#include <stdlib.h>

#include "base/memory.h"
#include "format/read/reader.h"

#define SPAN_RECORDS_MIN 10

/* Steps through the well-formed records. */
struct walk {
    const struct layout *layout;
    struct splitter *splitter;
    struct text rest;
    struct fields fields;
};

static struct walk walk_begin(const struct layout *layout, struct text records)
{
    struct walk walk = {layout, splitter_create(), records, .fields = {{{0}}}};
    splitter_use(walk.splitter, layout);
    return walk;
}

static bool walk_next(struct walk *walk)
{
    for (struct text line; text_line(&walk->rest, &line);) {
        if (splitter_split(walk->splitter, line, &walk->fields) == NULL &&
            layout_is_record(walk->layout, line)) {
            return true;
        }
    }
    return false;
}

static bool walk_next_stamp(struct walk *walk, struct stamp *stamp)
{
    const struct layout *layout = walk->layout;
    for (struct text record; layout->format == FORMAT_F64;) {
        double seconds;
        if (!reader_next(layout, &walk->rest, &record) || record.length < sizeof seconds) {
            return false;
        }
        memcpy(&seconds, record.data, sizeof seconds);
        *stamp = (struct stamp){.kind = STAMP_INSTANT};
        if (f64_time(seconds, &stamp->written_ns)) {
            return true;
        }
    }
    while (walk_next(walk)) {
        if (stamp_parse(&layout->time, (enum decimal_mark)layout->decimal_mark,
                        walk->fields.of[ROLE_DATE], walk->fields.of[ROLE_TIME],
                        stamp) == STAMP_OK) {
            return true;
        }
    }
    return false;
}

static void walk_end(struct walk *walk)
{
    splitter_destroy(walk->splitter);
}

struct mark_votes {
    int point, comma;                    /* Values that only this mark can read. */
    char with_point[72], with_comma[72]; /* Examples that either can: 1.234 and 1,234. */
    bool ungrouped;                      /* A price or size shows that thousands are not marked. */
};

static void vote(struct mark_votes *votes, struct text value)
{
    struct number number;
    bool has_comma = value.length > 0 && memchr(value.data, ',', value.length) != NULL;
    if (!has_comma && (value.length == 0 || memchr(value.data, '.', value.length) == NULL)) {
        return;
    }
    bool point = number_parse(value, MARK_POINT, &number);
    bool comma = number_parse(value, MARK_COMMA, &number);
    votes->point += point && !comma;
    votes->comma += comma && !point;
    char *example = has_comma ? votes->with_comma : votes->with_point;
    if (point && comma && example[0] == '\0') {
        text_show(value, example, sizeof votes->with_comma);
    }
}

bool habits_decimal_mark(struct layout *layout, struct text records, struct buffer *warnings,
                         struct error *err)
{
    if (layout->decimal_mark != MARK_UNKNOWN) {
        return true;
    }
    struct mark_votes votes = {0};
    struct walk walk = walk_begin(layout, records);
    while (walk_next(&walk)) {
        vote(&votes, walk.fields.of[ROLE_TIME]);
        for (enum role role = ROLE_PRICE; role <= ROLE_CLOSE; role++) {
            int64_t whole;
            vote(&votes, walk.fields.of[role]);
            votes.ungrouped |= text_to_integer(walk.fields.of[role], &whole) && whole >= 1000;
        }
    }
    walk_end(&walk);
    bool points_likely = votes.with_point[0] != '\0' && layout->delimiter != ';';
    if (votes.point > 0 || votes.comma > 0) {
        layout->decimal_mark = votes.comma > votes.point ? MARK_COMMA : MARK_POINT;
    } else if (votes.with_comma[0] != '\0' && points_likely && layout->delimiter == ',') {
        layout->decimal_mark = MARK_POINT;
    } else if (votes.with_comma[0] != '\0' && votes.ungrouped && layout->delimiter == ';') {
        layout->decimal_mark = MARK_COMMA;
    } else if (votes.with_comma[0] != '\0') {
        return error_set(err, ERROR_INPUT,
                         "the comma in '%s' may mark decimals or thousands: give --decimal comma "
                         "or --decimal point",
                         votes.with_comma);
    } else if (votes.with_point[0] != '\0' && !points_likely) {
        buffer_printf(warnings,
                      "the point in '%s' is read as a decimal point; if it marks thousands, give "
                      "--decimal comma\n",
                      votes.with_point);
    }
    return true;
}

struct packed_clocks {
    size_t widest, narrowest; /* In digits; a lone zero is not narrow. */
    int count;
    int impossible; /* With 60 or more in the place of the minutes or the seconds. */
    bool padded;
    int64_t largest;
};

static struct packed_clocks measure_clocks(const struct layout *layout, struct text records)
{
    struct packed_clocks clocks = {.narrowest = SIZE_MAX};
    struct walk walk = walk_begin(layout, records);
    while (walk_next(&walk)) {
        struct text clock = walk.fields.of[ROLE_TIME];
        struct text whole;
        int64_t value;
        if (text_split(&clock, '.', &whole) && text_to_integer(whole, &value) &&
            (clock.data == NULL || memchr(clock.data, '.', clock.length) == NULL)) {
            int64_t pairs = whole.length > 6 ? value / 1000 : value;
            clocks.widest = MAX(clocks.widest, whole.length);
            clocks.narrowest = MIN(clocks.narrowest, value == 0 ? SIZE_MAX : whole.length);
            clocks.count++;
            clocks.impossible += pairs % 100 >= 60 || pairs / 100 % 100 >= 60;
            clocks.padded |= whole.data[0] == '0';
            clocks.largest = MAX(clocks.largest, value);
        }
    }
    walk_end(&walk);
    return clocks;
}

bool habits_clock_digits(struct layout *layout, struct text records, struct buffer *warnings,
                         struct error *err)
{
    bool dated = layout_has(layout, ROLE_DATE) && layout_has(layout, ROLE_TIME);
    if (!dated || layout->time.unit_digits != UNIT_BY_MAGNITUDE || layout->time.format[0] != '\0') {
        return true;
    }
    struct packed_clocks clocks = measure_clocks(layout, records);
    size_t widest = clocks.widest;
    /* A spreadsheet drops leading zeros, so a short clock may be HHMM or an early HHMMSS. */
    layout->time.clock_digits = widest == 0 ? 0 : widest > 6 ? 9 : widest > 4 ? 6 : 4;
    if (widest > 0 && widest <= 4 && clocks.narrowest < 3) {
        return error_set(
            err, ERROR_INPUT,
            "the times have lost their leading zeros, and may be HHMM or HHMMSS: restore "
            "them, or give --time-unit if they count from midnight");
    }
    bool may_count =
        widest > 4 && !clocks.padded && clocks.largest < (widest > 6 ? DAY_S * 1000 : DAY_S);
    if (clocks.impossible * 20 > clocks.count || (may_count && widest > 6)) {
        return error_set(err, ERROR_INPUT,
                         "the times are numbers but do not look like HHMMSS: give --time-unit if "
                         "they count from midnight");
    }
    if (may_count) {
        buffer_printf(
            warnings,
            "the times are read as HHMMSS; if they count from midnight, give --time-unit\n");
    }
    return true;
}

enum date_order habits_date_order(const struct layout *layout, struct text records, bool *needed)
{
    int balance = 0;
    struct walk walk = walk_begin(layout, records);
    while (walk_next(&walk)) {
        struct text date = walk.fields.of[layout_has(layout, ROLE_DATE) ? ROLE_DATE : ROLE_TIME];
        enum date_order order = stamp_order_of(date);
        balance += order == ORDER_DMY ? 1 : order == ORDER_MDY ? -1 : 0;
        *needed = *needed || stamp_parse(&layout->time, MARK_POINT, (struct text){0}, date,
                                         &(struct stamp){0}) == STAMP_NEEDS_ORDER;
    }
    walk_end(&walk);
    return balance > 0 ? ORDER_DMY : balance < 0 ? ORDER_MDY : ORDER_UNKNOWN;
}

static bool begins_with_three_pairs(struct text date)
{
    size_t digits = 0;
    for (size_t i = 0; i < MIN(date.length, sizeof "25/01/13"); i++) {
        digits += is_digit(date.data[i]);
    }
    return digits == 6 && date.length >= 8 && !is_digit(date.data[2]) && !is_digit(date.data[5]);
}

bool habits_year_may_be_first(const struct layout *layout, struct text records)
{
    int balance = 0;
    struct walk walk = walk_begin(layout, records);
    int64_t previous = INT64_MIN;
    for (struct stamp stamp; walk_next_stamp(&walk, &stamp);) {
        struct text date = walk.fields.of[layout_has(layout, ROLE_DATE) ? ROLE_DATE : ROLE_TIME];
        int64_t day = floor_div(stamp.written_ns, DAY_NS);
        if (previous != INT64_MIN && day != previous) {
            balance += llabs(day - previous) >= 365 && begins_with_three_pairs(date) ? 1 : -1;
        }
        previous = day;
    }
    walk_end(&walk);
    return balance > 0;
}

struct rhythm {
    int records, dates, midnights;
    int repeats;          /* Records at the time of the one before. */
    int64_t grid_ns;      /* Divides every gap between records. */
    int64_t least_gap_ns; /* That is not 0. */
};

static struct rhythm measure_rhythm(const struct layout *layout, struct text records)
{
    struct rhythm rhythm = {.least_gap_ns = INT64_MAX};
    struct walk walk = walk_begin(layout, records);
    int64_t previous_ns = 0;
    for (struct stamp stamp; walk_next_stamp(&walk, &stamp); previous_ns = stamp.written_ns) {
        int64_t gap_ns = 0;
        if (rhythm.records++ > 0 &&
            !__builtin_sub_overflow(stamp.written_ns, previous_ns, &gap_ns)) {
            gap_ns = llabs(gap_ns);
            rhythm.repeats += gap_ns == 0;
            rhythm.least_gap_ns =
                gap_ns == 0 ? rhythm.least_gap_ns : MIN(rhythm.least_gap_ns, gap_ns);
            rhythm.grid_ns = common_divisor(rhythm.grid_ns, gap_ns);
        }
        rhythm.dates += stamp.kind == STAMP_DATE;
        rhythm.midnights += floor_mod(stamp.written_ns, DAY_NS) == 0;
    }
    walk_end(&walk);
    return rhythm;
}

static struct interval span_of(const struct rhythm *rhythm)
{
    /* Days that open at a local time are 23 or 25 hours apart when the clocks change. */
    if (rhythm->grid_ns > 0 && rhythm->least_gap_ns >= 23 * 3600 * SECOND_NS) {
        return INTERVAL_DAY;
    }
    int32_t grid_s = rhythm->grid_ns % SECOND_NS == 0 ? (int32_t)(rhythm->grid_ns / SECOND_NS) : 0;
    return grid_s % 3600 == 0 ? (struct interval){grid_s / 3600, UNIT_HOUR}
           : grid_s % 60 == 0 ? (struct interval){grid_s / 60, UNIT_MINUTE}
                              : (struct interval){grid_s, UNIT_SECOND};
}

bool habits_span(struct layout *layout, struct text records, bool look_ahead,
                 struct buffer *warnings, struct error *err)
{
    if (layout->shape != SHAPE_RECORD) {
        if (habits_first_stamp(layout, records).kind == STAMP_DATE) {
            buffer_printf(warnings,
                          "the first tick has a date but no time, so it is placed at its day's "
                          "open; if a column has the time, give --columns time=NAME\n");
        }
        layout->span = (struct interval){0};
        layout->stamped_end = false;
        return true;
    }
    struct rhythm rhythm = measure_rhythm(layout, records);
    if (rhythm.repeats * 4 > rhythm.records && layout->column[ROLE_SYMBOL] < 0) {
        buffer_printf(warnings, "many records share a time, and are merged; if a column has the "
                                "symbol or the time of day, name it with --columns\n");
    }
    bool enough = look_ahead && rhythm.records >= SPAN_RECORDS_MIN;
    bool given = layout->span.count > 0;
    bool all_midnight = rhythm.records > 0 && rhythm.midnights == rhythm.records;
    if (!given && rhythm.records > 0 && rhythm.dates == rhythm.records) {
        layout->span = INTERVAL_DAY;
    } else if (!given && enough) {
        layout->span = span_of(&rhythm);
    }
    bool daily = layout->span.count > 0 && !interval_is_intraday(layout->span);
    layout->midnights_are_dates = daily && all_midnight && !layout->stamped_end;
    if (!given && daily && rhythm.records > 2 && rhythm.least_gap_ns >= 5 * DAY_NS &&
        rhythm.grid_ns > 0) {
        buffer_printf(warnings,
                      "records are %d or more days apart but are read as single days; "
                      "for longer ones give --span 1w or --span 1mo\n",
                      (int)(rhythm.least_gap_ns / DAY_NS));
    }
    return !layout->stamped_end || (layout->span.count > 0 && layout->span.unit != UNIT_MONTH) ||
           error_set(err, ERROR_INPUT, "--stamped end needs a fixed length of record: give --span");
}

struct stamp habits_first_stamp(const struct layout *layout, struct text records)
{
    struct stamp stamp;
    struct walk walk = walk_begin(layout, records);
    bool found = walk_next_stamp(&walk, &stamp);
    walk_end(&walk);
    return found ? stamp : (struct stamp){0};
}
