#include "pipeline/history/repeats.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/detect/table.h"
#include "model/date.h"
#include "model/fingerprint.h"
#include "pipeline/pipeline.h"
#include "store/record_index.h"

static struct indexed_record to_indexed(struct text symbol, const struct tick *tick,
                                        struct text line)
{
    struct {
        double prices[4];
        struct volume size;
    } values = {{tick->open + 0.0, tick->high + 0.0, tick->low + 0.0, tick->close + 0.0},
                tick->size};
    uint64_t hash = fingerprint_hash((struct text){(const char *)&values, sizeof values});
    return (struct indexed_record){symbol, tick->time_ns, (int64_t)hash, line};
}

struct replay {
    struct history *history;
    const struct symbol_naming *naming;
    struct reader *reader;
    struct symbols keys;
};

static bool index_record(void *context, struct text line, struct error *err)
{
    struct replay *replay = context;
    struct history *history = replay->history;
    struct read_record record;
    if (!reader_read(replay->reader, line, &record) || record.verdict != VERDICT_ACCEPTED) {
        return true;
    }
    uint32_t id = history_find_symbol(history, replay->naming, &replay->keys, record.tick.symbol);
    if (record.local_kind == LOCAL_REPEATED) {
        second_pass_place(&history->pass, &history->symbols[id].pass, id, replay->naming->layout,
                          &record);
    }
    struct indexed_record indexed =
        to_indexed(symbols_name(&history->names, id), &record.tick, line);
    return record_index_add(history->index, &indexed, &(struct indexed_record){0}, err);
}

/* The records are read with a history of their own, since their passes must come out as before. */
static bool build_index(struct history *history, const struct symbol_naming *naming,
                        struct chunk *chunk, int64_t end_bytes)
{
    const struct feed_setup *setup = chunk->setup;
    struct history earlier = {.index = record_index_create()};
    struct replay replay = {&earlier, naming, reader_create()};
    reader_begin(replay.reader,
                 &(struct reader_setting){setup->layout, setup->input_zone, chunk->now_ns, false,
                                          naming_find_market, naming, NULL, chunk->line_max_bytes},
                 &replay.keys);
    bool ok = setup->rereader.read(setup->rereader.context, end_bytes,
                                   (struct record_sink){index_record, &replay}, &chunk->error);
    history->index = earlier.index;
    earlier.index = NULL;
    history_release(&earlier);
    reader_destroy(replay.reader);
    symbols_release(&replay.keys);
    return ok;
}

static bool gives_tick(const struct layout *layout, const struct table *table, int column)
{
    bool gives = false;
    for (int role = 0; role <= ROLE_CLOSE; role++) {
        gives |= layout->format == FORMAT_CSV
                     ? layout->column[role] == column
                     : text_choice(table_name(table, 0, column), layout->keys[role]) >= 0;
    }
    return gives;
}

/* The unused column in which the table's two rows differ, or -1. Words go before numbers, which
 * are more often further values of the record. */
static int find_telling_column(const struct layout *layout, const struct table *table)
{
    int found = -1;
    for (int column = 0; table->rows == 2 && column < table->columns; column++) {
        if (!gives_tick(layout, table, column) &&
            !text_equal(table_cell(table, 0, column), table_cell(table, 1, column))) {
            if (isnan(table_number(table, 0, column)) && isnan(table_number(table, 1, column))) {
                return column;
            }
            found = found < 0 ? column : found;
        }
    }
    return found;
}

static void advise(const struct feed_setup *setup, struct text first, struct text second,
                   struct error *err)
{
    struct buffer lines = {0};
    struct outline outline = *setup->rereader.outline;
    struct table table;
    buffer_printf(&lines, "%.*s\n%.*s\n", TEXT_ARGS(first), TEXT_ARGS(second));
    outline.records = buffer_text(&lines);
    table_fill(&table, setup->layout, &outline, 2);
    int column = find_telling_column(setup->layout, &table);
    if (column < 0) {
        error_advise(err, "no other column tells them apart: remove one, or give --columns for "
                          "another time or symbol");
    } else {
        char position[16];
        snprintf(position, sizeof position, "%d", column + 1);
        struct text name = table_name(&table, 0, column);
        name = name.length > 0 ? name : text_of(position);
        error_advise(err,
                     "column '%s' tells them apart: give --where '%s=%s', or --columns if it has "
                     "the symbol or the time",
                     SHOWN(name), SHOWN(name), SHOWN(table_cell(&table, 0, column)));
    }
    table_release(&table);
    buffer_release(&lines);
}

bool repeats_check(struct history *history, const struct symbol_naming *naming, struct chunk *chunk,
                   struct text line, uint32_t symbol, struct read_record *record)
{
    struct text name = symbols_name(&history->names, symbol);
    struct indexed_record indexed = to_indexed(name, &record->tick, line);
    struct indexed_record earlier;
    if ((history->index == NULL &&
         !build_index(history, naming, chunk, chunk->offset + (line.data - chunk->data))) ||
        !record_index_add(history->index, &indexed, &earlier, &chunk->error)) {
        return false;
    }
    if (earlier.line.data == NULL || earlier.values_hash == indexed.values_hash) {
        record->verdict = earlier.line.data == NULL ? VERDICT_ACCEPTED : VERDICT_DUPLICATE;
        return true;
    }
    error_set(&chunk->error, ERROR_INPUT, "two different records of %s have the same time, %sZ",
              name.data, date_format_time(floor_div(indexed.time_ns, SECOND_NS), 'T').text);
    if (format_is_text(chunk->setup->layout->format)) {
        advise(chunk->setup, earlier.line, line, &chunk->error);
    }
    return false;
}
