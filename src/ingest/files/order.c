#include "ingest/files/order.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "format/read/reader.h"

#define LATE_MAX_S 60
#define STEPS_MAX 1000

/* Counts of steps from one record's time to the next. */
struct steps {
    int back, forward, ties;
    int far_back,
        far_forward; /* Longer than a late tick's. More than a clock change counts twice. */
};

struct sample_steps {
    struct steps own, all; /* Within each symbol, and whatever the symbol. */
    size_t symbols, symbol_changes;
};

static void count_step(struct steps *steps, int64_t from_ns, int64_t to_ns)
{
    int64_t length_s = llabs(to_ns / SECOND_NS - from_ns / SECOND_NS);
    int weight = (length_s > LATE_MAX_S) + (length_s > 3600);
    steps->back += to_ns < from_ns;
    steps->forward += to_ns > from_ns;
    steps->ties += to_ns == from_ns;
    *(to_ns < from_ns ? &steps->far_back : &steps->far_forward) += weight;
}

static struct sample_steps measure(const struct detection *detection)
{
    struct sample_steps steps = {0};
    struct layout layout = detection->layout;
    struct reader *reader = reader_create();
    struct symbols symbols = {0};
    int64_t *last_ns = NULL;
    size_t capacity = 0;
    struct tick previous = {0};
    text_copy(text_of("?"), layout.symbol, sizeof layout.symbol); /* It may not be named yet. */
    reader_begin(reader, &(struct reader_setting){&layout, .now_ns = clock_wall_ns()}, &symbols);
    struct text rest = detection->outline.records;
    struct read_record record;
    for (struct text line; steps.all.back + steps.all.forward < STEPS_MAX &&
                           format_next_record(layout.format, &rest, &line);) {
        if (!reader_read(reader, line, &record) ||
            (record.verdict != VERDICT_ACCEPTED && !record.is_half_quote)) {
            continue;
        }
        if (steps.symbols > 0) {
            count_step(&steps.all, previous.time_ns, record.tick.time_ns);
            steps.symbol_changes += record.tick.symbol != previous.symbol;
        }
        previous = record.tick;
        for (; steps.symbols < symbols.count; steps.symbols++) {
            RESERVE(last_ns, capacity, steps.symbols + 1);
            last_ns[steps.symbols] = INT64_MIN;
        }
        if (last_ns[previous.symbol] != INT64_MIN) {
            count_step(&steps.own, last_ns[previous.symbol], previous.time_ns);
        }
        last_ns[previous.symbol] = previous.time_ns;
    }
    free(last_ns);
    symbols_release(&symbols);
    reader_destroy(reader);
    return steps;
}

static enum record_order order_of(const struct steps *steps, bool may_grow)
{
    /* One step the other way may be a clock change. */
    int against = steps->forward - (steps->far_forward == 1 && steps->back > 1);
    int back_min = may_grow ? 3 : steps->ties > 0 ? 1 : 2;
    if (steps->back >= back_min && against * 8 < steps->back) {
        return RECORDS_NEWEST_FIRST;
    }
    return steps->far_back > 2 && steps->back * 4 > steps->forward ? RECORDS_UNORDERED
                                                                   : RECORDS_DEFAULT;
}

void order_decide(struct detection *detection, bool may_grow)
{
    struct layout *layout = &detection->layout;
    struct sample_steps steps = measure(detection);
    if (layout->order == RECORDS_DEFAULT) {
        layout->order = order_of(&steps.own, may_grow);
    }
    int against =
        layout->order == RECORDS_NEWEST_FIRST ? steps.all.far_forward : steps.all.far_back;
    layout->interleaved =
        steps.symbols > 1 && steps.symbol_changes >= steps.symbols && against <= 1;
}
