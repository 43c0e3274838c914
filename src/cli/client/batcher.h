/* Groups a send buffer's records into one batch for each symbol, in rounds of bounded size. */
#pragma once

#include "cli/client/send_buffer.h"
#include "format/read/fields.h"
#include "model/symbols.h"

struct symbol_batch {
    struct buffer records; /* In input order. */
    size_t sent_bytes;     /* Maintained by the caller. */
};

struct batcher {
    struct send_buffer *buffer;
    const struct layout *layout;
    struct buffer prologue;       /* The hello and the header, which begin every message. */
    struct symbol_batch *batches; /* The first takes the records whose symbol cannot be read. */
    size_t batch_count, batch_capacity;
    struct symbols symbols;
    struct splitter *splitter;
};

/* The send buffer and the layout must outlast it. */
void batcher_init(struct batcher *out, struct send_buffer *buffer, const struct layout *layout,
                  struct text hello);
void batcher_release(struct batcher *batcher);

/* Replaces the batches with those of the next round. */
MUST_USE bool batcher_fill(struct batcher *batcher, struct error *err);

/* Rebuilds an earlier round's batches, from the records in [first, end). Fails if the input has
 * fewer records. */
MUST_USE bool batcher_refill(struct batcher *batcher, int64_t first, int64_t end,
                             struct error *err);

/* With its prefix; empty for the first batch. */
struct text batcher_symbol(const struct batcher *batcher, const struct symbol_batch *batch);

int64_t batcher_count_unsent(const struct batcher *batcher, const struct symbol_batch *batch);

/* The length of the batch's next unsent records that fit in `max_bytes`. */
size_t batcher_fitting_bytes(const struct batcher *batcher, const struct symbol_batch *batch,
                             size_t max_bytes);
