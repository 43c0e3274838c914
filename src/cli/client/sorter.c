#include "cli/client/sorter.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "format/read/reader.h"

#define ROUND_BYTES (8 << 20)
#define PIPE_ROUND_NS (100 * MILLISECOND_NS)

void sorter_init(struct sorter *out, struct outbox *outbox, const struct layout *layout,
                 struct text hello)
{
    *out = (struct sorter){outbox, layout, .splitter = splitter_create()};
    splitter_use(out->splitter, layout);
    buffer_append_text(&out->opening, hello);
    buffer_append_text(&out->opening, buffer_text(&outbox->heading));
}

static void drop_piles(struct sorter *sorter)
{
    while (sorter->pile_count > 0) {
        buffer_release(&sorter->piles[--sorter->pile_count].records);
    }
    symbols_clear(&sorter->symbols);
}

void sorter_release(struct sorter *sorter)
{
    drop_piles(sorter);
    free(sorter->piles);
    symbols_release(&sorter->symbols);
    splitter_destroy(sorter->splitter);
    buffer_release(&sorter->opening);
}

static size_t choose_pile(struct sorter *sorter, struct text record)
{
    const struct layout *layout = sorter->layout;
    struct text symbol = text_of(layout->symbol);
    struct fields fields;
    if (layout->format != FORMAT_F64 && layout_has(layout, ROLE_SYMBOL)) {
        if (splitter_split(sorter->splitter, record, &fields) != NULL) {
            return 0;
        }
        symbol = fields.of[ROLE_SYMBOL].data != NULL ? fields.of[ROLE_SYMBOL] : symbol;
    }
    char name[SYMBOL_MAX_BYTES];
    size_t before = strlen(layout->prefix);
    if (symbol.length == 0 || before + symbol.length > sizeof name) {
        return 0;
    }
    memcpy(name, layout->prefix, before);
    memcpy(name + before, symbol.data, symbol.length);
    return 1 + symbols_intern(&sorter->symbols, (struct text){name, before + symbol.length});
}

/* Takes the outbox's waiting records, as far as record `end`, and returns their bytes. */
static size_t sort(struct sorter *sorter, int64_t end)
{
    struct text rest = outbox_waiting(sorter->outbox);
    struct text record;
    for (int64_t at = sorter->outbox->dropped;
         at < end && reader_next(sorter->layout, &rest, &record); at++) {
        size_t which = choose_pile(sorter, record);
        while (sorter->pile_count <= which) {
            RESERVE(sorter->piles, sorter->pile_capacity, sorter->pile_count + 1);
            sorter->piles[sorter->pile_count++] = (struct pile){0};
        }
        buffer_append_text(&sorter->piles[which].records, text_between(record.data, rest.data));
    }
    return outbox_drop(sorter->outbox, end);
}

bool sorter_fill(struct sorter *sorter, struct error *err)
{
    struct outbox *outbox = sorter->outbox;
    bool is_pipe = input_file_bytes(outbox->input) < 0;
    int64_t until_ns = is_pipe ? clock_steady_ns() + PIPE_ROUND_NS : INT64_MAX;
    size_t bytes = 0;
    drop_piles(sorter);
    do {
        if (!outbox->ended && !outbox_fill(outbox, err)) {
            return false;
        }
        bytes += sort(sorter, INT64_MAX);
    } while (!outbox->ended && bytes < ROUND_BYTES && clock_steady_ns() < until_ns &&
             !outbox->drained);
    return true;
}

bool sorter_refill(struct sorter *sorter, int64_t first, int64_t end, struct error *err)
{
    struct outbox *outbox = sorter->outbox;
    drop_piles(sorter);
    while (outbox->dropped < end) {
        if (outbox->ended) {
            return error_set(err, ERROR_INPUT, "it has fewer records than were published of it");
        }
        if (!outbox_fill(outbox, err)) {
            return false;
        }
        outbox_drop(outbox, first);
        sort(sorter, end);
    }
    return true;
}

bool sorter_is_done(const struct sorter *sorter)
{
    return sorter->outbox->ended && outbox_waiting(sorter->outbox).length == 0;
}

struct text sorter_symbol(const struct sorter *sorter, const struct pile *pile)
{
    return pile == sorter->piles
               ? text_of("")
               : symbols_name(&sorter->symbols, (uint32_t)(pile - sorter->piles - 1));
}

int64_t sorter_count_unsent(const struct sorter *sorter, const struct pile *pile)
{
    struct text rest = text_after(buffer_text(&pile->records), pile->sent_bytes);
    int64_t count = 0;
    for (struct text record; reader_next(sorter->layout, &rest, &record);) {
        count++;
    }
    return count;
}

size_t sorter_cut(const struct sorter *sorter, const struct pile *pile, size_t max_bytes)
{
    struct text unsent = text_after(buffer_text(&pile->records), pile->sent_bytes);
    return outbox_whole_bytes(sorter->outbox,
                              (struct text){unsent.data, MIN(unsent.length, max_bytes)});
}
