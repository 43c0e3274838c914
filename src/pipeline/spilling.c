/* Decides whether an import's full batch is committed, or set aside in a temporary file. A commit
 * rewrites at least one page for each series, so it should bring many bars of each. */
#include "base/memory.h"
#include "pipeline/internal.h"

#define ENOUGH_BARS_A_SYMBOL 1024
#define IN_ORDER_BARS_MAX 4000000 /* Bounds the log, and the work that a kill can undo. */
#define SAMPLES 64
#define SETBACKS_MIN 4

/* Whether time often jumps far back among the bars, which are in the order of their arrival. Later
 * batches would then change most of the same rows again. */
static bool is_shuffled(const struct partials *partials)
{
    int64_t cells[SAMPLES];
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    int setbacks = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        cells[i] = partials->items[i * partials->count / SAMPLES].cell;
        first = MIN(first, cells[i]);
        last = MAX(last, cells[i]);
    }
    for (size_t i = 1; i < SAMPLES; i++) {
        setbacks += cells[i - 1] - cells[i] > (last - first) / 3;
    }
    return setbacks >= SETBACKS_MIN;
}

struct spill_limits spilling_limits(const struct feed *feed)
{
    const struct pipeline *pipeline = feed->pipeline;
    bool is_allowed = feed->slot.mode == FEED_FILE && clock_steady_ns() >= pipeline->spills_from_ns;
    size_t bars = MIN((size_t)pipeline->settings.commit_bars,
                      feed->slot.bars_max > 0 ? feed->slot.bars_max : SIZE_MAX);
    return (struct spill_limits){
        bars, is_allowed ? MIN(pipeline->settings.spill_bytes, feed->setup.spill_bytes) : 0};
}

void spilling_consider(struct feed *feed, struct spill_limits limits)
{
    struct batch *batch = &feed->pending;
    struct spill_size spilled = spill_size(batch->spill);
    size_t symbols = batch->partials.symbols.count;
    size_t bars = spilled.bars + batch->partials.count;
    /* Symbols and ids stay in memory, so too many of those still force a commit. */
    if (spilled.bytes >= limits.bytes || batch->partials.count + batch->ids.count < limits.bars ||
        batch->ids.count >= (limits.bars + 1) / 2 || symbols > limits.bars) {
        return;
    }
    feed->is_shuffled |= is_shuffled(&batch->partials);
    if (!feed->is_shuffled && bars >= MIN(symbols * ENOUGH_BARS_A_SYMBOL, IN_ORDER_BARS_MAX)) {
        return;
    }
    /* After a failure the batch is still full, and so is committed. */
    struct error err;
    if ((batch->spill == NULL &&
         !spill_create(store_path(feed->pipeline->store), &batch->spill, &err)) ||
        !spill_add(batch->spill, &batch->partials, &err)) {
        log_gated(&feed->pipeline->log_gate, LEVEL_WARNING,
                  "%s: bars cannot wait in a temporary file, so the import is slower: %s",
                  feed->setup.source.name, err.text);
    }
}
