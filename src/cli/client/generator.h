/* Generates synthetic ticks: each symbol's price is a random walk, some symbols trade far more than
 * others, and sizes are mostly small. The same settings give the same bytes. No I/O. */
#pragma once

#include "base/buffer.h"

enum generator_style {
    STYLE_TAPE,
    STYLE_ISO,
    STYLE_EXCHANGE,
    STYLE_OHLC,
    STYLE_F64,
    STYLE_JSON,
    STYLE_LINE
};

struct generator_settings {
    enum generator_style style;
    uint64_t seed;
    int64_t ticks;
    int symbols; /* Ignored for OHLC records, which have one unnamed symbol. */
    bool skew;   /* The Nth busiest symbol has about 1/N of the ticks of the busiest. */
    int64_t start_us, days;
    int64_t session_us; /* Ticks fall in this first part of each day. */
    bool shuffle, crlf;
};

struct generator;

struct generator *generator_create(const struct generator_settings *settings);
void generator_destroy(struct generator *generator);

void generator_write_header(const struct generator *generator, struct buffer *out);

/* Appends the next ticks. They take `now_us` as their time if it is not 0. */
void generator_write(struct generator *generator, int64_t count, int64_t now_us,
                     struct buffer *out);
