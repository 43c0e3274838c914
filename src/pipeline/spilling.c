/* Decides whether an import's full batch is committed, or set aside in a temporary file. A commit
 * rewrites at least one page for each series, so it should bring many bars of each. */
#include "base/file.h"
#include "base/memory.h"
#include "pipeline/internal.h"
#include <sys/statvfs.h>

#define ENOUGH_BARS_A_SYMBOL 1024
#define IN_ORDER_BARS_MAX 4000000 /* Bounds the log, and the work that a kill can undo. */
#define SAMPLES 128
#define SETBACKS_MIN 4
#define DISK_SHARE 3 /* The commit needs as much again for the log, and for the database. */

/* Whether time often jumps far back among the bars, which are in the order of their arrival. Later
 * batches would then change most of the same rows again. */
static bool is_shuffled(const struct partials *partials)
{
    const struct partial *samples[SAMPLES];
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    int setbacks = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        samples[i] = &partials->items[i * partials->count / SAMPLES];
        first = MIN(first, samples[i]->cell);
        last = MAX(last, samples[i]->cell);
    }
    for (size_t i = 1; i < SAMPLES; i++) {
        /* In a file that is sorted by symbol, time goes back only at a new one. */
        setbacks += samples[i - 1]->cell - samples[i]->cell > (last - first) / 3 &&
                    samples[i]->symbol <= samples[i - 1]->symbol;
    }
    return setbacks >= SETBACKS_MIN;
}

static bool has_disk_space(const char *beside, int64_t spilled_bytes)
{
    struct statvfs disk;
    struct buffer folder = {0};
    buffer_printf(&folder, "%.*s.", TEXT_ARGS(text_between(beside, file_base_name(beside))));
    bool is_known = statvfs(folder.data, &disk) == 0;
    buffer_release(&folder);
    return is_known && (uint64_t)spilled_bytes * (DISK_SHARE - 1) < disk.f_bavail * disk.f_frsize;
}

struct spill_limits spilling_limits(const struct feed *feed)
{
    const struct pipeline *pipeline = feed->pipeline;
    bool is_allowed = feed->slot.mode == FEED_FILE &&
                      clock_steady_ns() >= pipeline->no_spills_until_ns &&
                      feed->slot.taken >= feed->old_grid_chunks;
    size_t bars = scheduler_bars_max(&pipeline->scheduler, &feed->slot);
    return (struct spill_limits){
        bars, is_allowed ? MIN(pipeline->settings.spill_bytes, feed->setup.spill_bytes) : 0};
}

void spilling_consider(struct feed *feed, struct spill_limits limits)
{

    struct batch *batch = &feed->pending;
    struct spill_size spilled = spill_size(batch->spill);
    size_t symbols = batch->partials.symbols.count;
    size_t bars = spilled.bars + batch->partials.count;
    /* Symbols, ids and totals stay in memory, so too many of those still force a commit. */
    if (spilled.bytes >= limits.bytes || batch->partials.count + batch->ids.count < limits.bars ||
        batch->ids.count >= (limits.bars + 1) / 2 || batch->total_count > 0 ||
        symbols > limits.bars ||
        !has_disk_space(store_path(feed->pipeline->store), spilled.bytes)) {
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
