#include "store/ticks/intake.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/db/internal.h"

static struct tick_outcomes *outcomes_of(struct tick_intake *intake, uint32_t symbol)
{
    while (intake->symbol_count <= symbol) {
        RESERVE(intake->outcomes, intake->symbol_capacity, intake->symbol_count + 1);
        intake->outcomes[intake->symbol_count++] = (struct tick_outcomes){0};
    }
    return &intake->outcomes[symbol];
}

void tick_intake_note(struct tick_intake *intake, uint32_t symbol, struct tick_outcome outcome)
{
    struct tick_outcomes *outcomes = outcomes_of(intake, symbol);
    RESERVE(outcomes->items, outcomes->capacity, outcomes->count + 1);
    outcomes->items[outcomes->count++] = outcome;
}

void tick_intake_forget(struct tick_intake *intake, uint32_t symbol)
{
    struct tick_outcomes *outcomes = outcomes_of(intake, symbol);
    outcomes->count = 0;
    outcomes->are_of_all = true;
}

static void forget_all(struct tick_intake *intake)
{
    while (intake->symbol_count > 0) {
        free(intake->outcomes[--intake->symbol_count].items);
    }
}

static void apply_outcomes(struct store *store, struct tick_outcomes *outcomes,
                           struct text segments, struct buffer *out)
{
    struct tick_list ticks = {0};
    block_decode(&store->sql, &store->ticks.coder, segments, &ticks);
    assert(outcomes->next + ticks.count <= outcomes->count);
    size_t stored = 0;
    for (size_t i = 0; i < ticks.count; i++) {
        struct tick_outcome outcome = outcomes->items[outcomes->next++];
        ticks.items[stored] = ticks.items[i];
        ticks.items[stored].size = outcome.size;
        stored += outcome.is_stored;
    }
    segments_encode(block_coder_segments(&store->ticks.coder), &ticks, NULL, stored, out);
    tick_list_release(&ticks);
}

static void take_chunk(struct tick_intake *intake, struct store *store, const struct batch *batch,
                       const struct tick_chunk *chunk)
{
    const struct symbols *names = &batch->partials.symbols;
    struct text groups = tick_chunk_groups(&batch->ticks, chunk);
    struct buffer changed = {0};
    for (struct text symbol, segments; group_next(&groups, &symbol, &segments);) {
        uint32_t id = symbols_find(names, symbol);
        if (id < intake->symbol_count && (chunk->has_totals || intake->outcomes[id].are_of_all)) {
            buffer_clear(&changed);
            apply_outcomes(store, &intake->outcomes[id], segments, &changed);
            segments = buffer_text(&changed);
        }
        if (segments.length > 0) {
            group_append(&intake->chunks.groups, symbol, segments);
        }
    }
    buffer_release(&changed);
}

void tick_intake_take(struct tick_intake *intake, struct store *store, const struct batch *batch)
{
    if (intake->symbol_count == 0) {
        tick_chunks_append(&intake->chunks, &batch->ticks);
        return;
    }
    for (size_t i = 0; i < batch->ticks.count; i++) {
        const struct tick_chunk *chunk = &batch->ticks.items[i];
        take_chunk(intake, store, batch, chunk);
        tick_chunks_end(&intake->chunks, *chunk);
    }
    forget_all(intake);
}

static int compare_arrival(const void *first, const void *second)
{
    const struct tick_chunk *a = first;
    const struct tick_chunk *b = second;
    return a->first_rank != b->first_rank ? ORDER(a->first_rank, b->first_rank)
                                          : ORDER(a->start, b->start);
}

static void sort_by_arrival(struct tick_chunks *chunks)
{
    bool is_sorted = true;
    for (size_t i = 1; i < chunks->count; i++) {
        is_sorted &= compare_arrival(&chunks->items[i - 1], &chunks->items[i]) < 0;
    }
    if (is_sorted) {
        return;
    }
    struct tick_chunks sorted = {0};
    qsort(chunks->items, chunks->count, sizeof *chunks->items, compare_arrival);
    for (size_t i = 0; i < chunks->count; i++) {
        buffer_append_text(&sorted.groups, tick_chunk_groups(chunks, &chunks->items[i]));
        tick_chunks_end(&sorted, chunks->items[i]);
    }
    tick_chunks_release(chunks);
    *chunks = sorted;
}

void tick_intake_flush(struct tick_intake *intake, struct store *store, bool are_live)
{
    if (are_live) {
        sort_by_arrival(&intake->chunks);
    }
    if (intake->chunks.groups.length > 0) {
        ticks_add(store, buffer_text(&intake->chunks.groups), are_live);
    }
    tick_chunks_clear(&intake->chunks);
}

void tick_intake_release(struct tick_intake *intake)
{
    forget_all(intake);
    free(intake->outcomes);
    tick_chunks_release(&intake->chunks);
    *intake = (struct tick_intake){0};
}
