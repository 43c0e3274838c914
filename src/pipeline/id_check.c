#include "pipeline/id_check.h"

#include "pipeline/id_filter.h"
#include "pipeline/pipeline.h"
#include "store/known.h"

/* The lowest and the highest venue of a day are enough to tell one from several. */
static void note_claimed_venues(const struct ids *claims, struct chunk *chunk)
{
    const struct ids *ids = &chunk->batch.ids;
    for (size_t at = 0; at < ids->count;) {
        struct id_scope scope = ids->items[at].scope;
        struct ids claimed = ids_of_day(claims, scope.symbol, scope.day);
        for (size_t i = 0; scope.venue != 0 && claimed.count > 0 && i < 2; i++) {
            int64_t venue = claimed.items[i * (claimed.count - 1)].scope.venue;
            ids_add(&chunk->earlier_venues,
                    (struct id_range){{scope.symbol, scope.day, .venue = venue}});
        }
        at += ids_of_day(ids, scope.symbol, scope.day).count;
    }
}

bool id_check_remove_claimed(const struct ids *claims, struct chunk *chunk)
{
    const int64_t *counts =
        chunk->batch.counts.of; /* So far, only cancelled trades are duplicates. */
    chunk->all_have_ids =
        chunk->batch.amendments.count == 0 &&
        ids_total(&chunk->batch.ids) == counts[VERDICT_ACCEPTED] + counts[VERDICT_DUPLICATE];
    bool had_claimed = ids_subtract(&chunk->batch.ids, claims);
    note_claimed_venues(claims, chunk);
    return had_claimed;
}

/* If every id has been seen before, which is the usual overlap, there is no need to fold again. */
static void drop_all(struct batch *batch)
{
    partials_clear(&batch->partials);
    tick_chunks_clear(&batch->ticks);
    batch->total_count = 0;
    batch->counts.of[VERDICT_DUPLICATE] += batch->counts.of[VERDICT_ACCEPTED];
    batch->counts.of[VERDICT_ACCEPTED] = 0;
}

enum chunk_state id_check_remove_stored(struct store *store, struct chunk *chunk, bool had_claimed)
{
    struct batch *batch = &chunk->batch;
    struct ids stored = {0};
    chunk->failed |= !store_find_ids(store, batch, &stored, &chunk->earlier_venues, &chunk->error);
    bool had_stored = ids_subtract(&batch->ids, &stored);
    ids_release(&stored);
    chunk->ids_checked = true;
    /* A repeated quote still gives its sides to the next one, so it must be read again. */
    if (batch->ids.count == 0 && chunk->all_have_ids && !quotes_keep_sides(chunk->setup->layout)) {
        drop_all(batch);
        chunk->survey.count = 0;
        kept_text_release(&chunk->kept);
        return CHUNK_READY;
    }
    bool folded_wrongly = had_claimed || had_stored || chunk->repeats_ids ||
                          id_filter_mixes_venues(&batch->ids, &chunk->earlier_venues);
    return folded_wrongly && !chunk->failed ? CHUNK_QUEUED_AGAIN : CHUNK_READY;
}
