/* Sorts an outbox's records into a pile for each symbol, a bounded round at a time. */
#pragma once

#include "client/outbox.h"
#include "core/symbols.h"
#include "format/fields.h"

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

/* With its prefix; empty for the first pile. */
struct text sorter_symbol(const struct sorter *sorter, const struct pile *pile);

/* How many of a pile's unsent bytes, as whole records, fit in `max_bytes`. */
size_t sorter_cut(const struct sorter *sorter, const struct pile *pile, size_t max_bytes);
