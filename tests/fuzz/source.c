#include <math.h>

#include "base/memory.h"
#include "config/hello.h"
#include "config/settings.h"
#include "format/detect/detect.h"
#include "fuzz.h"

static const struct market *find_market(const void *market, struct text symbol)
{
    (void)symbol;
    return market;
}

static bool take_request(struct text *input, struct layout_request *request)
{
    struct text rest = *input;
    struct text line;
    struct options options = {0};
    struct error err;
    bool ok = true;
    if (text_line(&rest, &line) && hello_is(line)) {
        *input = rest;
        ok = hello_parse(line, &options, &err);
    }
    ok = ok && settings_request(&options, request, &err);
    options_release(&options);
    return ok;
}

static void check_layout_survives_saving(const struct layout *layout)
{
    struct buffer saved = {0};
    struct buffer again = {0};
    struct layout loaded;
    layout_save(layout, &saved);
    layout_load(buffer_text(&saved), &loaded);
    layout_save(&loaded, &again);
    REQUIRE(text_equal(buffer_text(&saved), buffer_text(&again)));
    buffer_release(&saved);
    buffer_release(&again);
}

static void check_reading(const struct read_record *reading)
{
    const struct tick *tick = &reading->tick;
    if (reading->verdict == VERDICT_REJECTED) {
        REQUIRE(reading->reason[0] != '\0');
    } else if (reading->verdict == VERDICT_ACCEPTED) {
        REQUIRE(isfinite(tick->open) && isfinite(tick->high) && isfinite(tick->low) &&
                isfinite(tick->close));
        REQUIRE(tick->high >= tick->low && tick->side <= SIDE_SELL);
        REQUIRE(tick->time_ns <= reader_latest_ns(FUZZ_NOW_NS));
        REQUIRE(reading->extras == NULL || reading->extras->count > 0);
    }
}

/* A reader remembers earlier lines to go faster, which must not change its answer for this one. */
static void check_same_alone(const struct reader_setting *setting, struct symbols *symbols,
                             struct text line, const struct read_record *reading)
{
    struct reader *reader = reader_create();
    struct read_record alone;
    reader_begin(reader, setting, symbols);
    REQUIRE(reader_read(reader, line, &alone) && alone.verdict == reading->verdict);
    const struct tick *a = &alone.tick;
    const struct tick *b = &reading->tick;
    REQUIRE(alone.verdict != VERDICT_ACCEPTED ||
            (a->time_ns == b->time_ns && a->close == b->close && a->size.low == b->size.low &&
             a->symbol == b->symbol && a->side == b->side));
    reader_destroy(reader);
}

static void read_records(const struct reader_setting *setting, struct text records)
{
    struct reader *reader = reader_create();
    struct symbols symbols = {0};
    reader_begin(reader, setting, &symbols);
    for (struct text line; format_next_record(setting->layout->format, &records, &line);) {
        struct read_record reading;
        if (!reader_read(reader, line, &reading)) {
            continue;
        }
        check_reading(&reading);
        if (reading.verdict == VERDICT_REJECTED) {
            outline_is_other_header(setting->layout, line);
        }
        if (setting->layout->format != FORMAT_CSV) {
            check_same_alone(setting, &symbols, line, &reading);
        }
        for (size_t place = 1; reader_read_next(reader, &reading); place++) {
            REQUIRE(place < line.length);
            check_reading(&reading);
        }
    }
    symbols_release(&symbols);
    reader_destroy(reader);
}

static void follow(struct detection *detection, struct text records, bool live)
{
    struct layout *layout = &detection->layout;
    struct market *utc = market_create_utc();
    struct reader_setting setting = {layout, utc->zone, FUZZ_NOW_NS, live, find_market, utc};
    if (layout->symbol[0] == '\0') {
        layout->symbol[0] = 'X';
    }
    check_layout_survives_saving(layout);
    read_records(&setting, records);
    if (format_is_text(layout->format)) {
        fuzz_scanning(&setting, records);
    }
    market_destroy(utc);
}

void fuzz_source(struct text input, enum format format)
{
    struct layout_request request;
    struct detection detection;
    struct error err = {0};
    enum sample_kind kind = (enum sample_kind)(input.length % (SAMPLE_SOCKET + 1));
    if (!take_request(&input, &request)) {
        return;
    }
    /* The CSV target also covers telling the formats apart. */
    request.given.format = format == FORMAT_CSV ? request.given.format : format;
    struct text sample = {input.data, MIN(input.length, SAMPLE_BYTES)};
    if (detect_layout(&request, sample, kind, &detection, &err) == DETECT_DONE) {
        REQUIRE(detect_try_records(&detection, FUZZ_NOW_NS, &err) || err.text[0] != '\0');
        follow(&detection, text_between(detection.outline.records.data, text_end(input)),
               kind == SAMPLE_SOCKET);
    } else {
        REQUIRE(err.text[0] != '\0');
    }
    buffer_release(&detection.warnings);
}
