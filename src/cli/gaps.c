#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "config/settings.h"
#include "service/view/columns.h"
#include "store/query.h"

#define SILENCE_DEFAULT "5m"

struct gap_printer {
    enum output output;
    bool lists_ids;
    const struct zone *zone;
    int64_t rows;
};

static const char *const names[2][5] = {
    {"first_day", "last_day", "from", "to", "seconds"},
    {"first_day", "last_day", "first_id", "last_id", "missing"}};

/* No value needs quoting or escaping: all are dates, times and numbers. */
static void print_row(const struct gap_printer *printer, const char *const cells[5])
{
    const char *const *keys = names[printer->lists_ids];
    if (printer->output == OUTPUT_TABLE) {
        printf("%-10s  %-10s  %20s  %20s  %12s\n", cells[0], cells[1], cells[2], cells[3],
               cells[4]);
        return;
    }
    if (printer->output == OUTPUT_CSV) {
        printf("%s,%s,%s,%s,%s\n", cells[0], cells[1], cells[2], cells[3], cells[4]);
        return;
    }
    for (int i = 0; i < 5; i++) {
        const char *quote = i < (printer->lists_ids ? 2 : 4) ? "\"" : "";
        printf("%s\"%s\":%s%s%s",
               i > 0                ? ","
               : printer->rows == 0 ? "[{"
                                    : ",{",
               keys[i], quote, cells[i], quote);
    }
    puts("}");
}

static struct date_text format_bound(const struct gap_printer *printer, int64_t value)
{
    if (printer->lists_ids) {
        struct date_text id;
        snprintf(id.text, sizeof id.text, "%" PRId64, value);
        return id;
    }
    return printer->output == OUTPUT_TABLE
               ? date_format_time(value + zone_offset(printer->zone, value), ' ')
               : columns_time(value);
}

static void on_gap(void *context, const struct gap *gap)
{
    struct gap_printer *printer = context;
    char size[24];
    snprintf(size, sizeof size, "%" PRId64, gap->last - gap->first + printer->lists_ids);
    if (printer->rows == 0 && printer->output == OUTPUT_TABLE) {
        print_row(printer, names[printer->lists_ids]);
    }
    print_row(printer,
              (const char *[]){date_format(gap->first_date).text, date_format(gap->last_date).text,
                               format_bound(printer, gap->first).text,
                               format_bound(printer, gap->last).text, size});
    printer->rows++;
}

static bool list(const struct options *options, struct query *query, struct gap_search search,
                 struct interval min_gap, struct error *err)
{
    struct gap_printer printer = {(enum output)options_choice(options, OPTION_OUTPUT, OUTPUT_TABLE),
                                  query_has_ids(query) &&
                                      options_text(options, OPTION_LONGER_THAN) == NULL,
                                  query_market(query)->zone};
    search.take = on_gap;
    search.context = &printer;
    if (printer.output == OUTPUT_CSV) {
        print_row(&printer, names[printer.lists_ids]);
    }
    struct interval used = min_gap;
    if (!(printer.lists_ids ? query_id_gaps(query, &search, err)
                            : query_time_gaps(query, &search, interval_seconds(min_gap),
                                              clock_wall_ns() / SECOND_NS, &used, err))) {
        return false;
    }
    if (interval_seconds(used) > interval_seconds(min_gap)) {
        log_warning("the finest stored bars are %s, so shorter silences do not show",
                    interval_name(used).text);
    }
    if (printer.output == OUTPUT_JSON) {
        puts(printer.rows == 0 ? "[]" : "]");
    } else if (printer.output == OUTPUT_TABLE && printer.rows == 0) {
        printf(printer.lists_ids ? "no gaps in the ids\n" : "no gaps longer than %s\n",
               interval_name(min_gap).text);
    }
    return true;
}

static bool run(struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    const char *longer_than = options_text(options, OPTION_LONGER_THAN);
    struct query *query = NULL;
    struct interval min_gap;
    struct gap_search search = {0};
    bool ok = interval_parse(text_of(longer_than == NULL ? SILENCE_DEFAULT : longer_than), &min_gap,
                             err) &&
              settings_days(options, &search.first_date, &search.last_date, err) &&
              query_open(config_db(&invocation->config), &query, err) &&
              query_choose(query, invocation->operands[0], err) &&
              list(options, query, search, min_gap, err);
    query_destroy(query);
    return ok;
}

const struct command command_gaps = {
    "gaps",
    IN_GAPS,
    "SYMBOL",
    "list a symbol's missing trade ids or, if it has none, its silent stretches",
    "  candled gaps BTCUSDT\n"
    "  candled gaps AAPL --from 2025-01-06 --to 2025-01-10 --longer-than 2m --output csv\n",
    run,
};
