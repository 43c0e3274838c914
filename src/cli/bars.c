#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "service/view/follower.h"
#include "service/view/range.h"

#define POLL_MS 100
#define FIRST_BARS 10
#define TABLE_COLUMNS 113 /* In a narrower terminal a line wraps, and cannot be redrawn. */

struct follow_state {
    struct bar_printer *printer;
    struct query *query;
    struct follower follower;
    struct bar_changes update;
    int64_t from_s;   /* No older bar is printed. */
    int64_t resume_s; /* A snapshot's bars before this were printed already. */
};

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
    printer_finish(printer);
    return true;
}

static void note_printed(struct follow_state *state, const struct bar_change *change)
{
    if (change->state != BAR_OPEN) {
        state->resume_s = MAX(state->resume_s, change->row.period.end_s);
    } else if (state->resume_s == INT64_MIN) {
        state->resume_s = change->row.period.start_s;
    }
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
            note_printed(state, change);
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
        printer, query, follower_begin(printer->symbol, printer->interval, FIRST_BARS, NO_RESUME)};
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

static int run(const struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    struct bar_printer printer = {(enum output)options_choice(options, OPTION_OUTPUT, OUTPUT_TABLE),
                                  .symbol = invocation->operands[0]};
    struct query *query;
    if (!range_interval(options_text(options, OPTION_INTERVAL), &printer.interval, err) ||
        !query_open(config_db(&invocation->config), &query, err)) {
        return COMMAND_FAILED;
    }
    bool ok = (options_flag(options, OPTION_FOLLOW) ? follow : print_range)(&printer, query,
                                                                            options, err);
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
    "  candled bars BTCUSD --interval 1m --follow\n"
    "  candled bars AAPL --interval 15m --from 2025-01-06 --to 2025-01-10 --fill --output csv\n",
    run,
};
