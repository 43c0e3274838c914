#include "cli/client/generator.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "kernels/scan.h"
#include "model/date.h"

#define TICK_MAX_BYTES 192
#define NAME_LETTERS 4
#define NAMES (26 * 26 * 26 * 26)
#define NAME_STRIDE 282427 /* Shares no factor with NAMES, so no two symbols get one name. */
#define MILLION 1000000

struct generator {
    struct generator_settings settings;
    uint64_t random;
    int64_t written;
    int64_t *cents;
    int64_t *last_ids; /* Exchanges number each symbol's trades on their own. */
    int64_t formatted_s;
    struct date_text formatted;
};

struct generated_trade {
    int64_t time_us, cents, size; /* The size is in ten-thousandths. */
    int symbol;
    bool buy;
};

/* SplitMix64. */
static uint64_t next_random(struct generator *generator)
{
    uint64_t value = generator->random += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static int64_t random_below(struct generator *generator, int64_t limit)
{
    return (int64_t)((__uint128_t)next_random(generator) * (uint64_t)limit >> 64);
}

struct generator *generator_create(const struct generator_settings *settings)
{
    struct generator *generator = memory_new(1, sizeof *generator);
    generator->settings = *settings;
    generator->settings.symbols =
        settings->style == STYLE_OHLC || settings->style == STYLE_F64 ? 1 : settings->symbols;
    generator->random = settings->seed;
    generator->formatted_s = INT64_MIN;
    generator->last_ids = memory_new((size_t)settings->symbols, sizeof *generator->last_ids);
    generator->cents = memory_new((size_t)settings->symbols, sizeof *generator->cents);
    for (int i = 0; i < settings->symbols; i++) {
        generator->cents[i] = 2000 + random_below(generator, 60000);
    }
    return generator;
}

void generator_destroy(struct generator *generator)
{
    free(generator->cents);
    free(generator->last_ids);
    free(generator);
}

static int64_t step_price(struct generator *generator, int symbol)
{
    int64_t *cents = &generator->cents[symbol];
    *cents += random_below(generator, 5) - 2;
    *cents += *cents < 100 ? 3 : 0;
    return *cents;
}

static int64_t next_time_us(struct generator *generator)
{
    const struct generator_settings *settings = &generator->settings;
    int64_t open_us = settings->days * settings->session_us;
    int64_t slot_us = (int64_t)((__uint128_t)generator->written++ * (uint64_t)open_us /
                                (uint64_t)settings->ticks);
    /* Two OHLC records must not share a millisecond. */
    int64_t spread_us = open_us / settings->ticks / (settings->style == STYLE_OHLC ? 2 : 1);
    int64_t at_us = settings->shuffle ? random_below(generator, open_us)
                                      : slot_us + random_below(generator, spread_us + 1);
    at_us = MIN(at_us, open_us - 1);
    return settings->start_us + at_us / settings->session_us * (DAY_NS / 1000) +
           at_us % settings->session_us;
}

static int next_symbol(struct generator *generator)
{
    int symbols = generator->settings.symbols;
    if (generator->settings.skew) {
        double fraction = (double)(next_random(generator) >> 32) / 0x1p32;
        return (int)pow(symbols + 1, fraction) - 1;
    }
    int64_t favoured =
        random_below(generator, 4) == 0 ? 1 + random_below(generator, symbols) / 8 : symbols;
    return (int)random_below(generator, favoured);
}

static struct generated_trade next_trade(struct generator *generator, int64_t now_us)
{
    struct generated_trade trade = {.time_us = next_time_us(generator)};
    trade.time_us = now_us != 0 ? now_us : trade.time_us;
    trade.symbol = next_symbol(generator);
    trade.cents = step_price(generator, trade.symbol);
    trade.size = 1 + random_below(generator, INT64_C(20000) << random_below(generator, 7));
    trade.buy = random_below(generator, 2) == 0;
    return trade;
}

static char *put(char *at, const char *text)
{
    return mempcpy(at, text, strlen(text));
}

static char *put_digits(char *at, int64_t value, int count)
{
    for (int i = count - 1; i >= 0; i--, value /= 10) {
        at[i] = (char)('0' + value % 10);
    }
    return at + count;
}

static char *put_integer(char *at, int64_t value)
{
    int count = 1;
    *at = '-';
    at += value < 0;
    while ((uint64_t)llabs(value) >= power_of_ten(count)) {
        count++;
    }
    return put_digits(at, llabs(value), count);
}

static char *put_decimal(char *at, int64_t value, int decimals)
{
    int64_t unit = (int64_t)power_of_ten(decimals);
    return put_digits(put(put_integer(at, value / unit), "."), value % unit, decimals);
}

static char *put_symbol(char *at, int symbol)
{
    int64_t code = (symbol + INT64_C(1)) * NAME_STRIDE % NAMES;
    for (int i = 0; i < NAME_LETTERS; i++, code /= 26) {
        *at++ = (char)('A' + code % 26);
    }
    return at;
}

static char *put_iso_time(struct generator *generator, char *at, int64_t time_us)
{
    if (floor_div(time_us, MILLION) != generator->formatted_s) {
        generator->formatted_s = floor_div(time_us, MILLION);
        generator->formatted = date_format_time(generator->formatted_s, 'T');
    }
    return put(
        put_digits(put(put(at, generator->formatted.text), "."), floor_mod(time_us, MILLION), 6),
        "Z");
}

static char *put_record(struct generator *generator, char *at, const struct generated_trade *trade)
{
    int64_t close = step_price(generator, 0);
    int64_t high = MAX(trade->cents, close) + random_below(generator, 4);
    int64_t low = MIN(trade->cents, close) - random_below(generator, 4);
    const int64_t cents[] = {trade->cents, high, low, close};
    int64_t time_ms = floor_div(trade->time_us, 1000);
    if (generator->settings.style == STYLE_F64) {
        double values[] = {(double)time_ms / 1e3, (double)cents[0] / 100,
                           (double)high / 100,    (double)low / 100,
                           (double)close / 100,   (double)trade->size / 1e4};
        return mempcpy(at, values, sizeof values);
    }
    at = put_integer(at, time_ms);
    for (size_t i = 0; i < COUNT_OF(cents); i++) {
        at = put_decimal(put(at, ","), cents[i], 2);
    }
    return put_decimal(put(at, ","), trade->size, 4);
}

static char *put_trade(struct generator *generator, char *at, const struct generated_trade *trade)
{
    switch (generator->settings.style) {
    case STYLE_TAPE:
    case STYLE_ISO:
        at = generator->settings.style == STYLE_ISO ? put_iso_time(generator, at, trade->time_us)
                                                    : put_integer(at, trade->time_us);
        at = put_decimal(put(put_symbol(put(at, ","), trade->symbol), ","), trade->cents, 2);
        return put_decimal(put(at, ","), trade->size, 4);
    case STYLE_EXCHANGE:
        at = put_decimal(put(put_integer(at, ++generator->last_ids[trade->symbol]), ","),
                         trade->cents * MILLION, 8);
        at = put_decimal(put(at, ","), trade->size * 10000, 8);
        at = put_decimal(put(at, ","), trade->cents * trade->size * 100, 8);
        at = put_symbol(put(put_integer(put(at, ","), trade->time_us), ","), trade->symbol);
        return put(at, trade->buy ? ",False" : ",True");
    case STYLE_JSON:
        at = put_symbol(put(put_integer(put(at, "{\"time\":"), trade->time_us), ",\"symbol\":\""),
                        trade->symbol);
        at = put_decimal(put(put_decimal(put(at, "\",\"price\":"), trade->cents, 2), ",\"size\":"),
                         trade->size, 4);
        return put(at, "}");
    case STYLE_LINE:
        at = put_decimal(put(put_symbol(put(at, "trades,symbol="), trade->symbol), " price="),
                         trade->cents, 2);
        return put_integer(put(put_decimal(put(at, ",size="), trade->size, 4), " "),
                           trade->time_us * 1000);
    default:
        return put_record(generator, at, trade);
    }
}

static const char *line_end(const struct generator *generator)
{
    return generator->settings.style == STYLE_F64 ? "" : generator->settings.crlf ? "\r\n" : "\n";
}

void generator_write_header(const struct generator *generator, struct buffer *out)
{
    static const char *const headers[] = {
        [STYLE_TAPE] = "time,symbol,price,size",
        [STYLE_ISO] = "time,symbol,price,size",
        [STYLE_EXCHANGE] = "id,price,qty,quote_qty,time,symbol,is_buyer_maker",
        [STYLE_OHLC] = "time,open,high,low,close,volume",
        [STYLE_LINE] = NULL,
    };
    if (headers[generator->settings.style] != NULL) {
        buffer_printf(out, "%s%s", headers[generator->settings.style], line_end(generator));
    }
}

void generator_write(struct generator *generator, int64_t count, int64_t now_us, struct buffer *out)
{
    RESERVE(out->data, out->capacity, out->length + (size_t)count * TICK_MAX_BYTES + 1);
    char *at = out->data + out->length;
    for (int64_t i = 0; i < count; i++) {
        struct generated_trade trade = next_trade(generator, now_us);
        at = put(put_trade(generator, at, &trade), line_end(generator));
    }
    *at = '\0';
    out->length = (size_t)(at - out->data);
}
