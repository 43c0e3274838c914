/* Decides which of a folded chunk's trade ids are new. One thread at a time does, for each feed in
 * the order of its chunks.
 *
 * A new id is its feed's claim until it is committed. Another feed that brings it can neither count
 * it nor drop it, since the first may yet fail. So it waits, and the first is pressed to commit. */
#include "pipeline/dedup/filter.h"
#include "pipeline/internal.h"
#include "store/known.h"

static struct chunk *next_to_screen(const struct feed *feed)
{
    struct chunk *chunk = feed->first;
    while (chunk != NULL && chunk->screened) {
        chunk = chunk->next_in_feed;
    }
    return chunk != NULL && chunk->folded && !feed->doomed ? chunk : NULL;
}

static void press(struct feed *feed)
{
    if (!feed->pressed) {
        feed->pressed = true;
        pthread_cond_signal(&feed->pipeline->commit_ready);
    }
}

/* A whole feed cannot be pressed. So only one at a time has claims, and nothing stops that one but
 * feeds that can be. */
static bool must_wait(struct feed *feed, const struct ids *ids)
{
    struct pipeline *pipeline = feed->pipeline;
    bool waits = pipeline->errands != NULL && pipeline->errands->changes_ids &&
                 !(feed->setup.whole && feed->claims.count > 0);
    for (struct feed *other = pipeline->feeds; other != NULL; other = other->next) {
        if (other != feed && other->claims.count > 0 &&
            ((feed->setup.whole && other->setup.whole) || ids_may_meet(ids, &other->claims))) {
            press(other);
            waits = true;
        }
    }
    return waits;
}

/* The commonest overlap, a stretch that has all been seen, needs no second reading. */
static void drop_all(struct batch *batch)
{
    partials_clear(&batch->partials);
    batch->counts.of[VERDICT_DUPLICATE] = batch->counts.of[VERDICT_ACCEPTED];
    batch->counts.of[VERDICT_ACCEPTED] = 0;
}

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

/* The first in the input is a symbol's first venue, whichever chunk is folded first. */
static void decide_venues(struct pipeline *pipeline, struct chunk *chunk)
{
    const struct feed_setup *setup = chunk->setup;
    naming_decide_venues(
        &(struct naming){setup->layout, pipeline->store, setup->source.rules, chunk->venue},
        &chunk->batch.partials.symbols);
    chunk->folded = false;
    pipeline_enqueue(pipeline, chunk);
}

static void screen(struct pipeline *pipeline, struct feed *feed, struct chunk *chunk)
{
    struct batch *batch = &chunk->batch;
    struct ids stored = {0};
    bool all_have_ids = ids_total(&batch->ids) == batch->counts.of[VERDICT_ACCEPTED];
    /* A claim goes only after its commit, so one of these two steps finds it. */
    bool has_seen = ids_subtract(&batch->ids, &feed->claims);
    note_claimed_venues(&feed->claims, chunk);
    chunk->folded = false; /* Keeps it, and so its feed, from being dropped meanwhile. */
    pthread_mutex_unlock(&pipeline->mutex);
    chunk->failed |=
        !store_find_ids(pipeline->store, batch, &stored, &chunk->earlier_venues, &chunk->error);
    has_seen |= ids_subtract(&batch->ids, &stored);
    ids_release(&stored);
    bool ranks_wrongly = id_filter_mixes_venues(&batch->ids, &chunk->earlier_venues);
    pthread_mutex_lock(&pipeline->mutex);
    ids_unite(&feed->claims, &batch->ids);
    chunk->screened = true;
    if (batch->ids.count == 0 && all_have_ids) {
        drop_all(batch);
        kept_text_release(&chunk->kept);
    } else if ((has_seen || chunk->repeats_ids || ranks_wrongly) && !chunk->failed) {
        pipeline_enqueue(pipeline, chunk);
        return;
    }
    chunk->folded = true;
    chunk_drop_data(pipeline, chunk);
}

/* Screening and merging unlock, so the list may change: it starts again after each. */
static bool screen_one(struct pipeline *pipeline)
{
    for (struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        struct chunk *chunk = next_to_screen(feed);
        if (chunk != NULL && chunk->awaits_venues && feed_has_turn(feed)) {
            decide_venues(pipeline, chunk);
            return true;
        }
        if (chunk != NULL && !chunk->awaits_venues && !must_wait(feed, &chunk->batch.ids)) {
            pipeline->screening = true;
            screen(pipeline, feed, chunk);
            pipeline->screening = false;
            if (pipeline->errands != NULL) {
                pthread_cond_signal(&pipeline->commit_ready);
            }
            feed_merge(feed);
            return true;
        }
    }
    return false;
}

void screen_chunks(struct pipeline *pipeline)
{
    while (pipeline->has_ids && !pipeline->screening && screen_one(pipeline)) {
    }
}

bool screen_settle_claims(struct pipeline *pipeline)
{
    bool settled = !pipeline->screening;
    for (struct feed *feed = pipeline->feeds; feed != NULL; feed = feed->next) {
        if (feed->claims.count > 0) {
            press(feed);
            settled = false;
        }
    }
    return settled;
}
