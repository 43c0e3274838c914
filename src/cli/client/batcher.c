#include "cli/client/batcher.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define ROUND_BYTES (8 << 20)
#define PIPE_ROUND_NS (100 * MILLISECOND_NS)

void batcher_init(struct batcher *out, struct send_buffer *buffer, const struct layout *layout,
                  struct text hello)
{
    *out = (struct batcher){buffer, layout, .splitter = splitter_create()};
    splitter_use(out->splitter, layout);
    buffer_append_text(&out->prologue, hello);
    buffer_append_text(&out->prologue, buffer_text(&buffer->heading));
}

static void drop_batches(struct batcher *batcher)
{
    while (batcher->batch_count > 0) {
        buffer_release(&batcher->batches[--batcher->batch_count].records);
    }
    symbols_clear(&batcher->symbols);
}

void batcher_release(struct batcher *batcher)
{
    drop_batches(batcher);
    free(batcher->batches);
    symbols_release(&batcher->symbols);
    splitter_destroy(batcher->splitter);
    buffer_release(&batcher->prologue);
}

static size_t choose_batch(struct batcher *batcher, struct text record)
{
    const struct layout *layout = batcher->layout;
    struct text symbol = text_of(layout->symbol);
    struct fields fields;
    if (format_is_text(layout->format) && layout_has(layout, ROLE_SYMBOL)) {
        if (splitter_split(batcher->splitter, record, &fields) != NULL) {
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
    return 1 + symbols_intern(&batcher->symbols, (struct text){name, before + symbol.length});
}

/* Takes the send buffer's waiting records, as far as record `end`, and returns their bytes. */
static size_t add_records(struct batcher *batcher, int64_t end)
{
    struct text rest = send_buffer_pending(batcher->buffer);
    struct text record;
    for (int64_t at = batcher->buffer->dropped;
         at < end && format_next_record(batcher->layout->format, &rest, &record); at++) {
        size_t which = choose_batch(batcher, record);
        while (batcher->batch_count <= which) {
            RESERVE(batcher->batches, batcher->batch_capacity, batcher->batch_count + 1);
            batcher->batches[batcher->batch_count++] = (struct symbol_batch){0};
        }
        buffer_append_text(&batcher->batches[which].records, text_between(record.data, rest.data));
    }
    return send_buffer_drop(batcher->buffer, end);
}

bool batcher_fill(struct batcher *batcher, struct error *err)
{
    struct send_buffer *buffer = batcher->buffer;
    bool is_pipe = input_file_bytes(buffer->input) < 0;
    int64_t until_ns = is_pipe ? clock_steady_ns() + PIPE_ROUND_NS : INT64_MAX;
    size_t bytes = 0;
    drop_batches(batcher);
    do {
        if (!buffer->ended && !send_buffer_fill(buffer, err)) {
            return false;
        }
        bytes += add_records(batcher, INT64_MAX);
    } while (!buffer->ended && bytes < ROUND_BYTES && clock_steady_ns() < until_ns &&
             !buffer->drained);
    return true;
}

bool batcher_refill(struct batcher *batcher, int64_t first, int64_t end, struct error *err)
{
    struct send_buffer *buffer = batcher->buffer;
    drop_batches(batcher);
    while (buffer->dropped < end) {
        if (buffer->ended) {
            return error_set(err, ERROR_INPUT, "it has fewer records than were published of it");
        }
        if (!send_buffer_fill(buffer, err)) {
            return false;
        }
        send_buffer_drop(buffer, first);
        add_records(batcher, end);
    }
    return true;
}

struct text batcher_symbol(const struct batcher *batcher, const struct symbol_batch *batch)
{
    return batch == batcher->batches
               ? text_of("")
               : symbols_name(&batcher->symbols, (uint32_t)(batch - batcher->batches - 1));
}

int64_t batcher_count_unsent(const struct batcher *batcher, const struct symbol_batch *batch)
{
    struct text rest = text_after(buffer_text(&batch->records), batch->sent_bytes);
    int64_t count = 0;
    for (struct text record; format_next_record(batcher->layout->format, &rest, &record);) {
        count++;
    }
    return count;
}

size_t batcher_fitting_bytes(const struct batcher *batcher, const struct symbol_batch *batch,
                             size_t max_bytes)
{
    struct text unsent = text_after(buffer_text(&batch->records), batch->sent_bytes);
    return format_whole_bytes(batcher->buffer->layout.format, 0,
                              (struct text){unsent.data, MIN(unsent.length, max_bytes)});
}
