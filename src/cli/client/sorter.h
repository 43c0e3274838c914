/* Sorts an outbox's records into a pile for each symbol, a bounded round at a time. */
#pragma once

#include "cli/client/outbox.h"
#include "format/read/fields.h"
#include "model/symbols.h"

struct pile {
    struct buffer records; /* In their order. */
    size_t sent_bytes;     /* For the caller. */
};

struct sorter {
    struct outbox *outbox;
    const struct layout *layout;
    struct buffer opening; /* The hello and the header, for each message to begin with. */
    struct pile *piles;    /* The first takes the records whose symbol cannot be read. */
    size_t pile_count, pile_capacity;
    struct symbols symbols;
    struct splitter *splitter;
};

/* The outbox and the layout must outlast it. */
void sorter_init(struct sorter *out, struct outbox *outbox, const struct layout *layout,
                 struct text hello);
void sorter_release(struct sorter *sorter);

/* Replaces the piles with those of the next round. */
MUST_USE bool sorter_fill(struct sorter *sorter, struct error *err);

/* Passes over records up to `first`, and makes the piles of those from there up to `end`, as
 * sorter_fill() once made them. Fails if the input has fewer. */
MUST_USE bool sorter_refill(struct sorter *sorter, int64_t first, int64_t end, struct error *err);

/* Whether no record is left for another round. */
bool sorter_is_done(const struct sorter *sorter);

/* With its prefix; empty for the first pile. */
struct text sorter_symbol(const struct sorter *sorter, const struct pile *pile);

int64_t sorter_count_unsent(const struct sorter *sorter, const struct pile *pile);

/* How many of a pile's unsent bytes, as whole records, fit in `max_bytes`. */
size_t sorter_cut(const struct sorter *sorter, const struct pile *pile, size_t max_bytes);
