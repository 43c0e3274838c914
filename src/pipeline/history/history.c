#include "pipeline/history/history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "pipeline/history/repeats.h"
#include "pipeline/pipeline.h"
#include "store/known.h"
#include "store/record_index.h"

void history_release(struct history *history)
{
    symbols_release(&history->names);
    twin_counts_release(&history->twins);
    record_index_destroy(history->index);
    free(history->symbols);
    free(history->ids);
}

static uint32_t find_symbol(struct history *history, struct text name)
{
    size_t count = history->names.count;
    uint32_t id = symbols_intern(&history->names, name);
    if (id == count) {
        RESERVE(history->symbols, history->capacity, count + 1);
        history->symbols[id] = (struct symbol_history){NO_QUOTE, .times = NO_TIMES};
    }
    return id;
}

static struct symbol_history *find_surveyed(struct history *history, const struct chunk *chunk,
                                            uint32_t symbol)
{
    uint32_t id = find_symbol(history, batch_symbol_name(&chunk->batch, symbol));
    return &history->symbols[id];
}

/* The saved form is part of the database's format. Its first line is the feed's, and each other
 * line a symbol's. Both begin with a pass. */

static void save_pass(const struct pass *pass, struct buffer *out)
{
    buffer_printf(out, "%" PRId64 " %" PRId64 " %d ", pass->last_ns, pass->unsure,
                  pass->has_turned);
}

void history_save(struct history *history, const struct feed_setup *setup, struct buffer *out)
{
    buffer_clear(out);
    /* A live feed commits often, so its quotes are saved only once it has left a side empty. */
    if (!history->has_changed || (source_is_live(&setup->source) && !history->was_needed)) {
        return;
    }
    history->has_changed = false;
    const struct feed_pass *feed = &history->pass;
    save_pass(&feed->pass, out);
    buffer_printf(out, "%" PRId64 " %" PRId64 " %d %s\n", history->times.from_ns,
                  history->times.to_ns, feed->is_interleaved,
                  feed->last_symbol < history->names.count
                      ? symbols_name(&history->names, feed->last_symbol).data
                      : "");
    for (uint32_t id = 0; id < history->names.count; id++) {
        const struct symbol_history *symbol = &history->symbols[id];
        if (symbol->quote.time_ns != INT64_MIN || symbol->pass.last_ns != 0) {
            save_pass(&symbol->pass, out);
            buffer_printf(out, "%" PRId64 " %a %a %s\n", symbol->quote.time_ns,
                          symbol->quote.sides[0], symbol->quote.sides[1],
                          symbols_name(&history->names, id).data);
        }
    }
}

static struct text take_word(struct text *line)
{
    struct text word = text_of("");
    text_split(line, ' ', &word);
    return word;
}

static int64_t take_integer(struct text *line)
{
    return strtoll(take_word(line).data, NULL, 10);
}

static struct pass take_pass(struct text *line)
{
    struct pass pass = {take_integer(line)};
    pass.unsure = take_integer(line);
    pass.has_turned = take_integer(line) != 0;
    return pass;
}

static void parse(struct history *history, struct text saved)
{
    struct text line;
    if (text_line(&saved, &line)) {
        history->pass.pass = take_pass(&line);
        history->times.from_ns = take_integer(&line);
        history->times.to_ns = take_integer(&line);
        history->pass.is_interleaved = take_integer(&line) != 0;
        history->pass.last_symbol = line.length == 0 ? 0 : find_symbol(history, line);
    }
    while (text_line(&saved, &line)) {
        struct symbol_history symbol = {.pass = take_pass(&line), .times = NO_TIMES};
        symbol.quote.time_ns = take_integer(&line);
        symbol.quote.sides[0] = strtod(take_word(&line).data, NULL);
        symbol.quote.sides[1] = strtod(take_word(&line).data, NULL);
        if (line.length > 0) {
            uint32_t id = find_symbol(history, line);
            history->symbols[id] = symbol;
        }
    }
}

static void load(struct history *history, struct store *store, struct chunk *chunk)
{
    struct buffer saved = {0};
    int64_t source_id = chunk->setup->position.source_id;
    chunk->failed |=
        source_id != 0 && !store_read_record_history(store, source_id, &saved, &chunk->error);
    history->times = NO_TIMES;
    parse(history, buffer_text(&saved));
    history->resumed_times = history->times;
    history->is_loaded = true;
    history->was_needed = saved.length > 0;
    buffer_release(&saved);
}

static bool times_meet(struct time_range a, struct time_range b)
{
    return a.from_ns <= b.to_ns && b.from_ns <= a.to_ns;
}

static bool may_repeat(const struct history *history, const struct symbol_history *symbol,
                       struct time_range times)
{
    return history->index != NULL || times_meet(symbol->times, times) ||
           times_meet(history->resumed_times, times);
}

static void add_times(struct history *history, struct symbol_history *symbol,
                      struct time_range times)
{
    time_range_widen(&symbol->times, times.from_ns, times.to_ns);
    time_range_widen(&history->times, times.from_ns, times.to_ns);
}

bool history_may_need_text(const struct chunk *chunk)
{
    return chunk->survey.needs_history || survey_checks_repeats(chunk->setup);
}

bool history_take_survey(struct history *history, struct store *store, struct chunk *chunk)
{
    const struct survey *survey = &chunk->survey;
    bool is_enough = !survey->needs_history;
    if (is_enough && survey->count == 0) {
        return true;
    }
    if (!history->is_loaded) {
        load(history, store, chunk);
    }
    for (uint32_t id = 0; is_enough && survey_checks_repeats(chunk->setup) && id < survey->count;
         id++) {
        is_enough =
            !may_repeat(history, find_surveyed(history, chunk, id), survey->symbols[id].times);
    }
    for (uint32_t id = 0; is_enough && id < survey->count; id++) {
        struct symbol_history *symbol = find_surveyed(history, chunk, id);
        add_times(history, symbol, survey->symbols[id].times);
        if (survey->symbols[id].quote.time_ns >= symbol->quote.time_ns) {
            symbol->quote = survey->symbols[id].quote;
        }
    }
    history->has_changed = true;
    history->was_needed |= !is_enough;
    history->id_count = 0;
    return is_enough;
}

uint32_t history_find_symbol(struct history *history, const struct symbol_naming *naming,
                             const struct symbols *keys, uint32_t symbol)
{
    while (history->id_count <= symbol) {
        RESERVE(history->ids, history->id_capacity, history->id_count + 1);
        history->ids[history->id_count++] = 0;
    }
    if (history->ids[symbol] == 0) {
        history->ids[symbol] =
            1 + find_symbol(history,
                            text_of(naming_full_name(naming, symbols_name(keys, symbol)).text));
    }
    return history->ids[symbol] - 1;
}

void history_settle(struct history *history, const struct symbol_naming *naming,
                    struct chunk *chunk, struct text line, struct read_record *record)
{
    const struct layout *layout = chunk->setup->layout;
    uint32_t id =
        history_find_symbol(history, naming, &chunk->batch.partials.symbols, record->tick.symbol);
    struct symbol_history *symbol = &history->symbols[id];
    if (record->local_kind == LOCAL_REPEATED) {
        chunk->batch.repeated_times +=
            second_pass_place(&history->pass, &symbol->pass, id, layout, record);
    }
    if (record->is_half_quote && layout->order == RECORDS_NEWEST_FIRST) {
        chunk->failed = true;
        error_set(&chunk->error, ERROR_INPUT,
                  "a quote leaves a side empty, and the quotes run newest first: sort them oldest "
                  "first, or give --quote bid or --quote ask");
    } else if (quotes_keep_sides(layout)) {
        quotes_settle(&symbol->quote, record);
    } else if (survey_checks_repeats(chunk->setup) && record->verdict == VERDICT_ACCEPTED) {
        struct time_range time = {record->tick.time_ns, record->tick.time_ns};
        bool must_check = may_repeat(history, symbol, time);
        add_times(history, symbol, time);
        chunk->failed |= must_check && !repeats_check(history, naming, chunk, line, id, record);
    }
}
