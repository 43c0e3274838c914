#include "model/tick_chunks.h"

#include <stdlib.h>

#include "base/memory.h"

#define SPARE_MAX_BYTES (4 << 20)

void tick_chunks_end(struct tick_chunks *chunks, struct tick_chunk like)
{
    size_t start = chunks->count == 0 ? 0 : chunks->items[chunks->count - 1].end;
    RESERVE(chunks->items, chunks->capacity, chunks->count + 1);
    chunks->items[chunks->count++] =
        (struct tick_chunk){like.first_rank, like.has_totals, start, chunks->groups.length};
}

void tick_chunks_append(struct tick_chunks *into, const struct tick_chunks *from)
{
    for (size_t i = 0; i < from->count; i++) {
        buffer_append_text(&into->groups, tick_chunk_groups(from, &from->items[i]));
        tick_chunks_end(into, from->items[i]);
    }
}

struct text tick_chunk_groups(const struct tick_chunks *chunks, const struct tick_chunk *chunk)
{
    return (struct text){buffer_string(&chunks->groups) + chunk->start, chunk->end - chunk->start};
}

void tick_chunks_clear(struct tick_chunks *chunks)
{
    if (chunks->groups.capacity > SPARE_MAX_BYTES) {
        tick_chunks_release(chunks);
    }
    buffer_clear(&chunks->groups);
    chunks->count = 0;
}

void tick_chunks_release(struct tick_chunks *chunks)
{
    buffer_release(&chunks->groups);
    free(chunks->items);
    *chunks = (struct tick_chunks){0};
}
