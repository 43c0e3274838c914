#include "service/view/columns.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/memory.h"

#define PERIOD_COLUMNS 6 /* Before those of bar_fields. */
#define COLUMNS_MAX 32

struct column column_text(const char *name, const char *text)
{
    return (struct column){name, text != NULL ? COLUMN_TEXT : COLUMN_NULL, .text = text};
}

struct column column_real(const char *name, double value)
{
    return (struct column){name, isfinite(value) ? COLUMN_REAL : COLUMN_NULL, .real = value};
}

struct column column_integer(const char *name, int64_t value, bool present)
{
    return (struct column){name, present ? COLUMN_INTEGER : COLUMN_NULL, .integer = value};
}

struct date_text columns_time(int64_t time_s)
{
    struct date_text time;
    snprintf(time.text, sizeof time.text, "%sZ", date_format_time(time_s, 'T').text);
    return time;
}

/* A spreadsheet would run a cell that begins like a formula; an apostrophe keeps it text. */
static void write_csv_text(const char *text, struct buffer *out)
{
    bool quoted = strpbrk(text, ",;\"") != NULL;
    buffer_printf(out, "%s%s", quoted ? "\"" : "", strchr("=+-@", text[0]) != NULL ? "'" : "");
    for (; *text != '\0'; text++) {
        buffer_printf(out, *text == '"' ? "\"%c" : "%c", *text);
    }
    buffer_printf(out, "%s", quoted ? "\"" : "");
}

static void write_csv(const struct column *columns, size_t count, bool names, struct buffer *out)
{
    for (const struct column *column = columns; column < columns + count; column++) {
        if (names || column->kind == COLUMN_TEXT) {
            write_csv_text(names ? column->name : column->text, out);
        } else if (column->kind == COLUMN_INTEGER) {
            buffer_printf(out, "%" PRId64, column->integer);
        } else if (column->kind == COLUMN_REAL) {
            buffer_printf(out, "%s", real_format(column->real).text);
        }
        buffer_printf(out, column + 1 < columns + count ? "," : "\n");
    }
}

static void write_json(const struct column *columns, size_t count, yajl_gen json)
{
    json_object(json, NULL);
    for (const struct column *column = columns; column < columns + count; column++) {
        if (column->kind == COLUMN_INTEGER) {
            json_integer(json, column->name, column->integer);
        } else if (column->kind == COLUMN_REAL) {
            json_real(json, column->name, column->real);
        } else {
            json_string(json, column->name, column->text);
        }
    }
    yajl_gen_map_close(json);
}

void columns_write(const struct column *columns, size_t count, struct columns_sink sink)
{
    if (sink.json != NULL) {
        write_json(columns, count, sink.json);
    } else {
        write_csv(columns, count, sink.names, sink.csv);
    }
}

static struct column column_of(const struct bar *bar, const struct bar_field *field)
{
    return field->type == BAR_INTEGER || field->type == BAR_TIME
               ? column_integer(field->name, bar_integer(bar, field),
                                field->type != BAR_TIME || bar->count > 0)
               : column_real(field->name, bar_real(bar, field));
}

void columns_write_bar(struct bar_label label, const struct row *row, struct columns_sink sink)
{
    struct interval_name interval = interval_name(label.interval);
    struct date_text day = date_format(row->period.date);
    struct date_text time = columns_time(row->period.start_s);
    struct column columns[COLUMNS_MAX] = {
        column_text("symbol", label.symbol),
        column_text("interval", interval.text),
        column_text("day", day.text),
        column_text("time", time.text),
        column_integer("start_s", row->period.start_s, true),
        column_integer("end_s", row->period.end_s, true),
    };
    size_t count = PERIOD_COLUMNS;
    FOR_EACH_BAR_FIELD (field) {
        if (field->name != NULL) {
            columns[count++] = column_of(&row->bar, field);
        }
    }
    columns[count] = column_text("state", label.state);
    columns_write(columns, count + (label.state != NULL), sink);
}
