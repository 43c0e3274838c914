/* GET /ticks. As for /bars, a page is built in memory before it is sent. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "service/http/routes.h"
#include "service/view/tick_lines.h"
#include "service/view/tick_range.h"

#define TICKS_MAX 100000
#define PAGE_MAX_BYTES ((size_t)32 << 20) /* Only long ids reach it. */

/* A time may have more ticks than a page, so a place also counts those before it at that time. */
struct tick_place {
    int64_t time_ns, ties;
};

struct tick_page {
    struct exchange *exchange;
    struct tick_lines lines;
    struct tick_place start, last;
    size_t limit, count;
};

static bool parse_place(const char *text, struct tick_place *out, struct error *err)
{
    struct text ties = text_of(text), time;
    return text == NULL ||
           (text_split(&ties, '_', &time) && text_to_integer(time, &out->time_ns) &&
            text_to_integer(ties, &out->ties)) ||
           error_set(err, ERROR_CONFIG, "page: '%s' is not from a Link header",
                     SHOWN(text_of(text)));
}

static bool parse_style(const struct exchange *exchange, enum tick_style *out, struct error *err)
{
    struct text output = text_of(exchange_parameter(exchange, "output"));
    int choice = output.data != NULL   ? text_choice(output, TICK_STYLE_NAMES)
                 : exchange->wants_csv ? TICKS_AS_CSV
                                       : TICKS_AS_JSON;
    *out = (enum tick_style)choice;
    return choice >= 0 || error_set(err, ERROR_CONFIG,
                                    "output: '%s' is not one of " TICK_STYLE_NAMES, SHOWN(output));
}

static bool on_tick(void *context, const struct tick_list *list, const struct kept_tick *tick)
{
    struct tick_page *page = context;
    struct buffer *reply = &page->exchange->reply;
    struct tick_place place = {tick->time_ns,
                               tick->time_ns == page->last.time_ns ? page->last.ties + 1 : 0};
    page->last = place;
    if (place.time_ns == page->start.time_ns && place.ties < page->start.ties) {
        return true;
    }
    if (page->count++ == page->limit || reply->length >= PAGE_MAX_BYTES) {
        char text[48];
        snprintf(text, sizeof text, "%" PRId64 "_%" PRId64, place.time_ns, place.ties);
        exchange_link_next(page->exchange, "/ticks", "page", text);
        return false;
    }
    tick_lines_write(&page->lines, list, tick, reply);
    return true;
}

static bool answer(struct tick_page *page, struct query *query, const char *symbol,
                   const struct market *market, struct error *err)
{
    static const char *const types[] = {TYPE_TEXT, TYPE_CSV, "application/x-ndjson"};
    struct exchange *exchange = page->exchange;
    struct tick_bounds bounds = {
        exchange_parameter(exchange, "from"), exchange_parameter(exchange, "to"),
        exchange_parameter(exchange, "above"), exchange_parameter(exchange, "below")};
    struct ticks_wanted wanted;
    enum tick_style style;
    if (!parse_style(exchange, &style, err) ||
        !exchange_limit(exchange, TICKS_MAX, &page->limit, err) ||
        !parse_place(exchange_parameter(exchange, "page"), &page->start, err) ||
        !tick_range_parse(market, bounds, &wanted, err)) {
        return false;
    }
    wanted.times.from_ns = MAX(wanted.times.from_ns, page->start.time_ns);
    exchange_answer(exchange, MHD_HTTP_OK, types[style]);
    page->lines = tick_lines_begin(style, symbol, market->zone);
    tick_lines_write_header(&page->lines, &exchange->reply);
    return tick_query_read(query, symbol, &wanted, (struct tick_reader){on_tick, page}, err);
}

void read_ticks(struct exchange *exchange)
{
    struct tick_page page = {exchange, .start = {INT64_MIN}, .last = {INT64_MIN},
                             .limit = TICKS_MAX};
    const char *symbol = exchange_parameter(exchange, "symbol");
    const struct market *market = NULL;
    struct query *query = NULL;
    struct error err;
    bool ok = (symbol != NULL || error_set(&err, ERROR_CONFIG, "add ?symbol=NAME")) &&
              exchange_check_room(exchange, &err) &&
              query_open(exchange->http->daemon->db_path, &query, &err) &&
              tick_query_choose(query, symbol, &market, &err);
    if (!ok && err.kind == ERROR_INPUT) {
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, "%s", err.text);
    } else if (!ok || !answer(&page, query, symbol, market, &err)) {
        exchange_fail(exchange, &err);
    }
    exchange_hold_reply(exchange);
    tick_lines_release(&page.lines);
    query_destroy(query);
}
