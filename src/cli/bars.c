#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"
#include "service/view/columns.h"
#include "service/view/follower.h"
#include "service/view/range.h"

#define POLL_MS 100
#define FIRST_BARS 10
#define TABLE_COLUMNS 113 /* In a narrower terminal a line wraps, and cannot be redrawn. */
#define ERASE_LAST_LINE "\033[A\033[2K"
#define TABLE_ROW "%-*s %12s %12s %12s %12s %16s %9s"

struct bar_printer {
    enum output output;
    const char *symbol;
    struct interval interval;
    const struct market *market;
    bool redraws; /* On a terminal, an update of the last bar overwrites its line. */
    int64_t rows, last_start_s;
    struct buffer line;
};

struct follow_state {
    struct bar_printer *printer;
    struct query *query;
    struct follower follower;
    struct bar_changes update;
    int64_t from_s;   /* No older bar is printed. */
    int64_t resume_s; /* A snapshot's bars before this were printed already. */
};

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

/* `state` is NULL except with --follow, where JSON is one object a line. Returns false once the
 * output has failed. */
static bool printer_print(struct bar_printer *printer, const struct row *row, const char *state)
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

static bool on_row(void *printer, const struct row *row)
{
    return printer_print(printer, row, NULL);
}

static bool on_closed_row(void *printer, const struct row *row)
{
    return printer_print(printer, row, bar_state_name(BAR_CLOSED));
}

static bool print_range(struct bar_printer *printer, struct query *query,
                        const struct options *options, struct error *err)
{
    struct bars_wanted wanted = {printer->interval, .fill = options_flag(options, OPTION_FILL),
                                 .now_s = clock_wall_ns() / SECOND_NS};
    if (!query_choose(query, printer->symbol, err)) {
        return false;
    }
    printer->market = query_market(query);
    if (!range_parse(printer->market, options_text(options, OPTION_FROM),
                     options_text(options, OPTION_TO), &wanted, err) ||
        !query_bars(query, &wanted, on_row, printer, err)) {
        return false;
    }
    if (printer->output == OUTPUT_JSON) {
        puts(printer->rows == 0 ? "[]" : "]");
    } else if (printer->rows == 0) {
        write_row(printer, NULL, NULL);
    }
    return true;
}

static bool print_changes(struct follow_state *state, struct time_range changed, struct error *err)
{
    struct bar_printer *printer = state->printer;
    const struct bar_changes *update = &state->update;
    if (!follower_update(&state->follower, state->query, changed, clock_wall_ns(), &state->update,
                         err)) {
        return false;
    }
    printer->market = update->market != NULL ? update->market : printer->market;
    int64_t from_s = update->is_snapshot ? state->resume_s : state->from_s;
    /* A snapshot holds only the newest bars, so any before it are read separately. */
    struct bars_wanted older = {printer->interval, from_s, update->from_s};
    if (update->is_snapshot && from_s != INT64_MIN && from_s < update->from_s &&
        !query_bars(state->query, &older, on_closed_row, printer, err)) {
        return false;
    }
    query_end(state->query);
    for (const struct bar_change *change = update->changes;
         change < update->changes + update->count; change++) {
        if (change->row.period.start_s >= from_s) {
            printer_print(printer, &change->row, bar_state_name(change->state));
            if (change->state != BAR_OPEN) {
                state->resume_s = MAX(state->resume_s, change->row.period.end_s);
            } else if (state->resume_s == INT64_MIN) {
                state->resume_s = change->row.period.start_s;
            }
        }
    }
    return true;
}

/* An unknown symbol is not an error: --follow waits for its first tick. */
static bool find_start(struct follow_state *state, const char *from, struct error *err)
{
    struct bars_wanted wanted = {state->printer->interval};
    struct market *utc = market_create_utc();
    bool known = query_choose(state->query, state->printer->symbol, err);
    if (!known && err->kind == ERROR_INPUT) {
        log_warning("%s; waiting for its first tick", err->text);
    }
    bool ok = (known || err->kind == ERROR_INPUT) &&
              range_parse(known ? query_market(state->query) : utc, from, NULL, &wanted, err);
    state->from_s = state->resume_s = wanted.from_s;
    market_destroy(utc);
    query_end(state->query);
    return ok;
}

/* Polls the database, so it needs no daemon. Ends when standard output is closed. */
static bool follow(struct bar_printer *printer, struct query *query, const struct options *options,
                   struct error *err)
{
    if (options_text(options, OPTION_TO) != NULL || options_flag(options, OPTION_FILL)) {
        return error_set(err, ERROR_CONFIG, "--follow goes with neither --to nor --fill");
    }
    struct winsize window;
    printer->redraws = printer->output == OUTPUT_TABLE &&
                       ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
                       window.ws_col >= TABLE_COLUMNS;
    struct follow_state state = {
        printer, query, {printer->symbol, printer->interval, FIRST_BARS, NO_RESUME}};
    bool ok = find_start(&state, options_text(options, OPTION_FROM), err);
    for (int64_t seen = INT64_MIN; ok;) {
        int64_t version = query_version(query);
        struct time_range all = {INT64_MIN, INT64_MAX};
        if (version != seen || follower_due_ns(&state.follower) <= clock_wall_ns()) {
            ok = print_changes(&state, all, err);
        }
        seen = version;
        if (fflush(stdout) != 0 || poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, POLL_MS) > 0) {
            break;
        }
    }
    follower_release(&state.follower);
    bar_changes_release(&state.update);
    return ok;
}

static bool run(struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    struct bar_printer printer = {(enum output)options_choice(options, OPTION_OUTPUT, OUTPUT_TABLE),
                                  .symbol = invocation->operands[0]};
    struct query *query;
    if (!range_interval(options_text(options, OPTION_INTERVAL), &printer.interval, err) ||
        !query_open(config_db(&invocation->config), &query, err)) {
        return false;
    }
    bool ok = (options_flag(options, OPTION_FOLLOW) ? follow : print_range)(&printer, query,
                                                                            options, err);
    buffer_release(&printer.line);
    query_destroy(query);
    return ok;
}

const struct command command_bars = {
    "bars",
    IN_BARS,
    "SYMBOL",
    "print a symbol's bars",
    "  candled bars BTCUSD\n"
    "  candled bars BTCUSD --interval 1m --follow\n"
    "  candled bars AAPL --interval 15m --from 2025-01-06 --to 2025-01-10 --fill --output csv\n",
    run,
};
