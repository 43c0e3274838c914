/* Kept ticks as lines of a table, of CSV or of JSON. The last two lose no digit, and the preset
 * candled-ticks reads them back. Their columns are always the same. */
#pragma once

#include "model/date.h"
#include "model/kept_tick.h"
#include "model/zone.h"

enum tick_style { TICKS_AS_TABLE, TICKS_AS_CSV, TICKS_AS_JSON };
#define TICK_STYLE_NAMES "table|csv|json"

/* For the ticks of one symbol. */
struct tick_lines {
    enum tick_style style;
    const struct zone *zone; /* Of a table's times. */
    struct buffer symbol;    /* All that stands between a line's time and its price. */
    int32_t date;            /* The last line's, and its text. */
    struct date_text date_text;
};

struct tick_lines tick_lines_begin(enum tick_style style, const char *symbol,
                                   const struct zone *zone);
void tick_lines_release(struct tick_lines *lines);

/* Both append to `out`. JSON has no header. */
void tick_lines_write_header(const struct tick_lines *lines, struct buffer *out);
void tick_lines_write(struct tick_lines *lines, const struct tick_list *list,
                      const struct kept_tick *tick, struct buffer *out);
