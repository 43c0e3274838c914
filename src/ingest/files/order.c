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

struct measurement {
    struct sample_steps steps;
    struct tick previous;
    int64_t line, previous_line; /* Counted from 1. */
    struct last_record {
        int64_t time_ns, line;
    } * last; /* By symbol. */
    size_t capacity;
};

/* A message has an order of its own, so only its first record of each symbol counts. */
static void add_tick(struct measurement *state, const struct tick *tick)
{
    struct sample_steps *steps = &state->steps;
    if (state->previous_line != 0 && state->previous_line != state->line) {
        count_step(&steps->all, state->previous.time_ns, tick->time_ns);
        steps->symbol_changes += tick->symbol != state->previous.symbol;
    }
    state->previous = state->previous_line != state->line ? *tick : state->previous;
    state->previous_line = state->line;
    for (; steps->symbols <= tick->symbol; steps->symbols++) {
        RESERVE(state->last, state->capacity, steps->symbols + 1);
        state->last[steps->symbols] = (struct last_record){0};
    }
    struct last_record *last = &state->last[tick->symbol];
    if (last->line != state->line) {
        if (last->line != 0) {
            count_step(&steps->own, last->time_ns, tick->time_ns);
        }
        *last = (struct last_record){tick->time_ns, state->line};
    }
}

static struct sample_steps measure(const struct detection *detection)
{
    struct measurement state = {0};
    struct layout layout = detection->layout;
    struct reader *reader = reader_create();
    struct symbols symbols = {0};
    text_copy(text_of("?"), layout.symbol, sizeof layout.symbol); /* It may not be named yet. */
    reader_begin(reader, &(struct reader_setting){&layout, .now_ns = clock_wall_ns()}, &symbols);
    struct text rest = detection->outline.records;
    struct read_record record;
    for (struct text line; state.steps.all.back + state.steps.all.forward < STEPS_MAX &&
                           format_next_record(layout.format, &rest, &line);) {
        state.line++;
        for (bool more = reader_read(reader, line, &record); more;
             more = reader_read_next(reader, &record)) {
            if (record.verdict == VERDICT_ACCEPTED || record.is_half_quote) {
                add_tick(&state, &record.tick);
            }
        }
    }
    free(state.last);
    symbols_release(&symbols);
    reader_destroy(reader);
    return state.steps;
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
