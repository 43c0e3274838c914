/* Generates synthetic ticks: each symbol's price is a random walk, some symbols trade far more than
 * others, and sizes are mostly small. The same settings give the same bytes. No I/O. */
#pragma once

#include "base/buffer.h"

enum tape_style {
    STYLE_TAPE,
    STYLE_ISO,
    STYLE_EXCHANGE,
    STYLE_OHLC,
    STYLE_F64,
    STYLE_JSON,
    STYLE_LINE
};

struct tape_settings {
    enum tape_style style;
    uint64_t seed;
    int64_t ticks;
    int symbols; /* Ignored for OHLC records, which have one unnamed symbol. */
    int64_t start_us, length_us;
    bool shuffle, crlf;
};

struct tape;

struct tape *tape_create(const struct tape_settings *settings);
void tape_destroy(struct tape *generator);

void tape_write_header(const struct tape *generator, struct buffer *out);

/* Appends the next ticks. They take `now_us` as their time if it is not 0. */
void tape_write(struct tape *generator, int64_t count, int64_t now_us, struct buffer *out);
