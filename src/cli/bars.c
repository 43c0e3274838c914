#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "core/memory.h"
#include "format/stamp.h"
#include "store/query.h"
#include "system/clock.h"
#include "system/json.h"

enum output { OUTPUT_TABLE, OUTPUT_CSV, OUTPUT_JSON };

struct printer {
    enum output output;
    const char *symbol;
    struct interval interval;
    const struct market *market;
    int64_t rows;
    struct buffer line;
};

/* A column of the `bars` view. */
struct column {
    const char *name;
    enum { COLUMN_TEXT, COLUMN_INTEGER, COLUMN_REAL, COLUMN_NULL } kind;
    const char *text;
    int64_t integer;
    double real;
};

static struct column real(const char *name, double value)
{
    return (struct column){name, isfinite(value) ? COLUMN_REAL : COLUMN_NULL, .real = value};
}

static struct column integer(const char *name, int64_t value, bool present)
{
    return (struct column){name, present ? COLUMN_INTEGER : COLUMN_NULL, .integer = value};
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

static void write_json(const struct column *columns, size_t count, struct buffer *out)
{
    yajl_gen json = json_begin(out);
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
    json_end(json, out);
}

/* With a NULL row, only the header of a CSV. */
static void write_columns(struct printer *printer, const struct row *given)
{
    const struct row *row = given != NULL ? given : &(struct row){0};
    const struct bar *bar = &row->bar;
    struct interval_name interval = interval_name(printer->interval);
    struct date_text day = date_format(row->period.date);
    char time[sizeof day.text + 1];
    snprintf(time, sizeof time, "%sZ", date_format_time(row->period.start_s, 'T').text);
    double volume = rows_volume(bar->volume);
    const struct column columns[] = {
        {"symbol", .text = printer->symbol},
        {"interval", .text = interval.text},
        {"day", .text = day.text},
        {"time", .text = time},
        integer("start_s", row->period.start_s, true),
        integer("end_s", row->period.end_s, true),
        real("open", bar->open),
        real("high", bar->high),
        real("low", bar->low),
        real("close", bar->close),
        real("avg", (bar->low + bar->high) / 2),
        real("volume", volume),
        real("notional", bar->notional),
        real("vwap", volume > 0 ? bar->notional / volume : NAN),
        real("buy_volume", rows_volume(bar->buy)),
        real("sell_volume", rows_volume(bar->sell)),
        integer("count", bar->count, true),
        integer("first_ns", bar->first_ns, bar->count > 0),
        integer("last_ns", bar->last_ns, bar->count > 0),
    };
    if (printer->output == OUTPUT_CSV) {
        write_csv(columns, COUNT_OF(columns), given == NULL, &printer->line);
    } else {
        buffer_printf(&printer->line, printer->rows == 0 ? "[" : ",");
        write_json(columns, COUNT_OF(columns), &printer->line);
    }
}

/* For people: no exponent on a coin's tiny price, and no noise in the last digit of a midpoint. */
static struct real_text table_number(double value)
{
    struct real_text real;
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

#define TABLE_ROW "%-*s %12s %12s %12s %12s %16s %9s\n"

static void write_table(struct printer *printer, const struct row *row)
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
                  table_number(bar->close).text, table_number(rows_volume(bar->volume)).text,
                  count);
}

static void write_row(struct printer *printer, const struct row *row)
{
    if (printer->output == OUTPUT_TABLE) {
        write_table(printer, row);
    } else if (row != NULL || printer->output == OUTPUT_CSV) {
        write_columns(printer, row);
    }
    command_print(buffer_text(&printer->line));
    buffer_clear(&printer->line);
}

static bool on_row(void *context, const struct row *row)
{
    struct printer *printer = context;
    if (printer->rows == 0) {
        write_row(printer, NULL);
    }
    write_row(printer, row);
    printer->rows++;
    return !ferror(stdout);
}

/* A date stands for its whole session, and a time with no offset is the market's. */
static bool parse_bound(const struct printer *printer, const struct options *options,
                        enum option_id id, int64_t *bound_s, struct error *err)
{
    const struct market *market = printer->market;
    const char *text = options_text(options, id);
    struct stamp_style style = stamp_style_default();
    struct stamp stamp;
    if (text == NULL) {
        return true;
    }
    if (stamp_parse(&style, MARK_POINT, (struct text){0}, text_of(text), &stamp) != STAMP_OK) {
        return error_set(err, ERROR_CONFIG, "%s: '%s' is not like 2025-01-06 or 2025-01-06T14:30",
                         option_specs[id].name, text);
    }
    int64_t written_s =
        floor_div(stamp.written_ns + (id == OPTION_TO ? SECOND_NS - 1 : 0), SECOND_NS);
    struct period session = market_usual_session(market, (int32_t)floor_div(written_s, DAY_S));
    *bound_s = stamp.kind == STAMP_INSTANT ? written_s - stamp.offset_s
               : stamp.kind == STAMP_LOCAL ? zone_to_utc(market->zone, written_s, NULL)
               : id == OPTION_FROM         ? session.start_s
                                           : session.end_s;
    return true;
}

/* The start of the bar that holds a time, if one does. A week's also holds its nights. */
static int64_t start_of_bar(const struct printer *printer, int64_t time_s)
{
    struct period session = {0};
    if (!market_locate(printer->market, time_s * SECOND_NS, &session)) {
        if (interval_seconds(printer->interval) <= DAY_S) {
            return time_s;
        }
        session = market_usual_session(printer->market, market_date(printer->market, time_s));
    }
    struct period bar =
        market_bar(printer->market, printer->interval, &session, time_s * SECOND_NS);
    return time_s < bar.end_s ? MIN(bar.start_s, time_s) : time_s;
}

static bool parse_range(const struct printer *printer, const struct options *options,
                        struct bars_wanted *wanted, struct error *err)
{
    if (!parse_bound(printer, options, OPTION_FROM, &wanted->from_s, err) ||
        !parse_bound(printer, options, OPTION_TO, &wanted->to_s, err)) {
        return false;
    }
    const char *from = options_text(options, OPTION_FROM);
    const char *to = options_text(options, OPTION_TO);
    if (wanted->from_s >= wanted->to_s && !text_is(text_of(from), to)) {
        return error_set(err, ERROR_CONFIG, "--from %s is not before --to %s", from, to);
    }
    if (from != NULL) {
        wanted->from_s = start_of_bar(printer, wanted->from_s);
    }
    return true;
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    const char *interval = options_text(options, OPTION_INTERVAL);
    struct printer printer = {(enum output)options_choice(options, OPTION_OUTPUT, OUTPUT_TABLE),
                              .symbol = invocation->operands[0]};
    struct query *query;
    if (!interval_parse(text_of(interval == NULL ? "1d" : interval), &printer.interval, err) ||
        !query_create(config_db(&invocation->config), printer.symbol, &query, err)) {
        return COMMAND_FAILED;
    }
    printer.market = query_market(query);
    struct bars_wanted wanted = {printer.interval, INT64_MIN, INT64_MAX,
                                 options_flag(options, OPTION_FILL), clock_wall_ns() / SECOND_NS};
    bool ok = parse_range(&printer, options, &wanted, err) &&
              query_bars(query, &wanted, on_row, &printer, err);
    if (ok && printer.output == OUTPUT_JSON) {
        puts(printer.rows == 0 ? "[]" : "]");
    } else if (ok && printer.rows == 0) {
        write_row(&printer, NULL);
    }
    buffer_release(&printer.line);
    query_destroy(query);
    return ok ? EXIT_DONE : COMMAND_FAILED;
}

const struct command command_bars = {
    "bars",
    IN_BARS,
    "SYMBOL",
    "print a symbol's bars",
    "  candled bars BTCUSD\n"
    "  candled bars AAPL --interval 15m --from 2025-01-06 --to 2025-01-10 --fill --output csv\n",
    run,
};
