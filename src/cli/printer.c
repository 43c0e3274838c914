#include "cli/printer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cli/command.h"
#include "service/view/columns.h"

#define ERASE_LAST_LINE "\033[A\033[2K"

static void write_columns(struct bar_printer *printer, const struct row *row, const char *state)
{
    struct bar_label label = {printer->symbol, printer->interval, state};
    struct buffer *line = &printer->line;
    if (printer->output == OUTPUT_CSV) {
        columns_write_bar(label, row != NULL ? row : &(struct row){0},
                          (struct columns_sink){.csv = line, .names = row == NULL});
    } else if (row != NULL) {
        buffer_printf(line, "%s", state != NULL ? "" : printer->rows == 0 ? "[" : ",");
        yajl_gen json = json_begin(line);
        columns_write_bar(label, row, (struct columns_sink){.json = json});
        json_end(json, line);
    }
}

/* Avoids an exponent for tiny prices, and rounding noise in the last digit of a midpoint. */
static struct real_text table_number(double value)
{
    struct real_text real;
    if (isnan(value)) {
        return (struct real_text){"-"};
    }
    if (fabs(value) < 1e-10 || fabs(value) >= 1e-4) {
        snprintf(real.text, sizeof real.text, "%.15g", value);
        return real;
    }
    int length = snprintf(real.text, sizeof real.text, "%.19f", value);
    while (real.text[--length] == '0') {
        real.text[length] = '\0';
    }
    return real;
}

/* A local time that occurs twice is told apart by its offset. */
static struct date_text table_time(const struct zone *zone, int64_t time_s)
{
    int32_t offset_s = zone_offset(zone, time_s);
    struct date_text local = date_format_time(time_s + offset_s, ' ');
    enum local_kind kind;
    zone_to_utc(zone, time_s + offset_s, &kind);
    if (kind == LOCAL_REPEATED) {
        size_t length = strlen(local.text);
        snprintf(local.text + length, sizeof local.text - length, "%c%02d:%02d",
                 offset_s < 0 ? '-' : '+', abs(offset_s) / 3600, abs(offset_s) / 60 % 60);
    }
    return local;
}

#define TABLE_ROW "%-*s %12s %12s %12s %12s %16s %9s"

static void write_table(struct bar_printer *printer, const struct row *row)
{
    const struct zone *zone = printer->market->zone;
    bool intraday = interval_is_intraday(printer->interval);
    char first[ZONE_NAME_BYTES + 8] = "day";
    size_t width = strlen("2025-01-06");
    if (intraday) {
        snprintf(first, sizeof first, "time (%s)", zone->name);
        width = strlen(zone->count > 1 ? "2025-11-02 01:00:00-05:00" : "2025-01-06 14:30:00");
        width = MAX(width, strlen(first));
    }
    if (row == NULL) {
        buffer_printf(&printer->line, TABLE_ROW, (int)width, first, "open", "high", "low", "close",
                      "volume", "count");
        return;
    }
    const struct bar *bar = &row->bar;
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, bar->count);
    struct date_text when =
        intraday ? table_time(zone, row->period.start_s) : date_format(row->period.date);
    buffer_printf(&printer->line, TABLE_ROW, (int)width, when.text, table_number(bar->open).text,
                  table_number(bar->high).text, table_number(bar->low).text,
                  table_number(bar->close).text, table_number(volume_shown(bar->volume)).text,
                  count);
}

/* With a NULL row, the header. */
static void write_row(struct bar_printer *printer, const struct row *row, const char *state)
{
    if (printer->output == OUTPUT_TABLE) {
        write_table(printer, row);
        buffer_printf(&printer->line, "%s%s\n", state == NULL ? "" : "  ",
                      state == NULL ? "" : state);
    } else {
        write_columns(printer, row, state);
    }
    command_print(buffer_text(&printer->line));
    buffer_clear(&printer->line);
}

bool printer_print(struct bar_printer *printer, const struct row *row, const char *state)
{
    if (printer->rows == 0) {
        write_row(printer, NULL, state == NULL ? NULL : "state");
    } else if (printer->redraws && printer->last_start_s == row->period.start_s) {
        buffer_printf(&printer->line, ERASE_LAST_LINE);
    }
    write_row(printer, row, state);
    printer->rows++;
    printer->last_start_s = row->period.start_s;
    return !ferror(stdout);
}

void printer_finish(struct bar_printer *printer)
{
    if (printer->output == OUTPUT_JSON) {
        puts(printer->rows == 0 ? "[]" : "]");
    } else if (printer->rows == 0) {
        write_row(printer, NULL, NULL);
    }
}
