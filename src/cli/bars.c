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

struct following {
    struct printer *printer;
    struct query *query;
    struct follower follower;
    struct news news;
    int64_t from_s;   /* No older bar is printed. */
    int64_t resume_s; /* Nor, of a snapshot, one that is older than this. */
};

static bool on_row(void *printer, const struct row *row)
{
    return printer_print(printer, row, NULL);
}

static bool on_closed_row(void *printer, const struct row *row)
{
    return printer_print(printer, row, bar_state_name(BAR_CLOSED));
}

static bool print_range(struct printer *printer, struct query *query, const struct options *options,
                        struct error *err)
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

static void note_printed(struct following *following, const struct change *change)
{
    if (change->state != BAR_OPEN) {
        following->resume_s = MAX(following->resume_s, change->row.period.end_s);
    } else if (following->resume_s == INT64_MIN) {
        following->resume_s = change->row.period.start_s;
    }
}

static bool print_news(struct following *following, struct time_range changed, struct error *err)
{
    struct printer *printer = following->printer;
    const struct news *news = &following->news;
    if (!follower_update(&following->follower, following->query, changed, clock_wall_ns(),
                         &following->news, err)) {
        return false;
    }
    printer->market = news->market != NULL ? news->market : printer->market;
    int64_t from_s = news->is_snapshot ? following->resume_s : following->from_s;
    /* A snapshot is bounded, and the output need not be. */
    struct bars_wanted older = {printer->interval, from_s, news->from_s};
    if (news->is_snapshot && from_s != INT64_MIN && from_s < news->from_s &&
        !query_bars(following->query, &older, on_closed_row, printer, err)) {
        return false;
    }
    query_end(following->query);
    for (const struct change *change = news->changes; change < news->changes + news->count;
         change++) {
        if (change->row.period.start_s >= from_s) {
            printer_print(printer, &change->row, bar_state_name(change->state));
            note_printed(following, change);
        }
    }
    return true;
}

/* A symbol that has no bars yet is waited for. */
static bool find_start(struct following *following, const char *from, struct error *err)
{
    struct bars_wanted wanted = {following->printer->interval};
    struct market *utc = market_create_utc();
    bool known = query_choose(following->query, following->printer->symbol, err);
    if (!known && err->kind == ERROR_INPUT) {
        log_warning("%s; waiting for its first tick", err->text);
    }
    bool ok = (known || err->kind == ERROR_INPUT) &&
              range_parse(known ? query_market(following->query) : utc, from, NULL, &wanted, err);
    following->from_s = following->resume_s = wanted.from_s;
    market_destroy(utc);
    query_end(following->query);
    return ok;
}

/* It reads the database, and so needs no daemon. It ends when nothing reads its output. */
static bool follow(struct printer *printer, struct query *query, const struct options *options,
                   struct error *err)
{
    if (options_text(options, OPTION_TO) != NULL || options_flag(options, OPTION_FILL)) {
        return error_set(err, ERROR_CONFIG, "--follow goes with neither --to nor --fill");
    }
    struct winsize window;
    printer->redraws = printer->output == OUTPUT_TABLE &&
                       ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
                       window.ws_col >= TABLE_COLUMNS;
    struct following following = {
        printer, query, follower_begin(printer->symbol, printer->interval, FIRST_BARS, NO_RESUME)};
    bool ok = find_start(&following, options_text(options, OPTION_FROM), err);
    for (int64_t seen = INT64_MIN; ok;) {
        int64_t version = query_version(query);
        struct time_range all = {INT64_MIN, INT64_MAX};
        if (version != seen || follower_due_ns(&following.follower) <= clock_wall_ns()) {
            ok = print_news(&following, all, err);
        }
        seen = version;
        if (fflush(stdout) != 0 || poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, POLL_MS) > 0) {
            break;
        }
    }
    follower_release(&following.follower);
    news_release(&following.news);
    return ok;
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    struct printer printer = {(enum output)options_choice(options, OPTION_OUTPUT, OUTPUT_TABLE),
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
