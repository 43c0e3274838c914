#include "kernels/device/lane.h"

#include <stdlib.h>

#include "base/memory.h"

#define LINE_MIN_BYTES 16 /* On average; a text of shorter lines may be declined. */
#define STAGE_BYTES (1 << 20)
#define FIRST_BARS_MIN 64

/* A table that seldom changes, and is uploaded again only when it does. */
struct cached_table {
    struct buffer sent;
    size_t offset; /* In the lane's block of device memory. */
};

struct device_lane {
    struct lane lane;
    struct driver *driver;
    struct pool *pool;
    size_t text_max_bytes;
    void *stream;
    char *block; /* All device memory. */
    char *stage; /* Pinned, for results: a tally and then bars. */
    struct device_job job;
    struct cached_table steps, zone;
    size_t first_bars; /* Bars to download with the counters, estimated from the last job. */
};

#define ZONE_TABLE_MAX 1024
#define STAGE_BARS ((STAGE_BYTES - sizeof(struct device_tally)) / sizeof(struct partial))

static uint32_t power_of_two_from(size_t least)
{
    uint32_t power = 1;
    while (power < least) {
        power *= 2;
    }
    return power;
}

static size_t reserve_range(size_t *used, size_t bytes)
{
    size_t offset = *used;
    *used += (bytes + 255) / 256 * 256;
    return offset;
}

static bool prepare(struct device_lane *lane, struct error *err)
{
    struct device_job *job = &lane->job;
    job->tick_capacity = (uint32_t)MAX(lane->text_max_bytes / LINE_MIN_BYTES, FOLD_TICKS_MAX);
    job->bar_capacity = power_of_two_from(MAX(job->tick_capacity / 4, FOLD_TICKS_MAX));
    size_t slot_count = 2 * (size_t)job->bar_capacity;
    size_t used = 0;
    size_t slots = reserve_range(&used, slot_count * sizeof *job->slots);
    size_t used_slots = reserve_range(&used, slot_count * sizeof *job->used_slots);
    size_t input = reserve_range(&used, lane->text_max_bytes + SCAN_SLACK_BYTES);
    size_t ticks = reserve_range(&used, job->tick_capacity * sizeof *job->ticks);
    size_t symbols =
        reserve_range(&used, power_of_two_from(job->tick_capacity + 1) * sizeof *job->symbols);
    size_t handed_back = reserve_range(&used, job->tick_capacity * sizeof *job->handed_back);
    size_t tally = reserve_range(&used, sizeof *job->tally + job->bar_capacity * sizeof *job->bars);
    lane->steps.offset = reserve_range(&used, DAY_S * sizeof(struct grid_step));
    lane->zone.offset = reserve_range(&used, ZONE_TABLE_MAX * sizeof(struct transition));
    lane->stage = pool_take(lane->pool, MEMORY_PINNED, STAGE_BYTES, err);
    lane->block = pool_take(lane->pool, MEMORY_DEVICE, used, err);
    if (lane->block == NULL || !lane->driver->stream_create(lane->driver, &lane->stream, err)) {
        return false;
    }
    job->slots = (struct device_slot *)(lane->block + slots);
    job->used_slots = (uint32_t *)(lane->block + used_slots);
    job->input = lane->block + input;
    job->ticks = (struct tick *)(lane->block + ticks);
    job->symbols = (uint32_t *)(lane->block + symbols);
    job->handed_back = (uint32_t *)(lane->block + handed_back);
    job->tally = (struct device_tally *)(lane->block + tally);
    job->bars = (struct partial *)(job->tally + 1);
    return lane->driver->clear(lane->stream, job->slots, slot_count * sizeof *job->slots, err);
}

/* Returns the device's copy, or NULL on failure. */
static const void *send_table(struct device_lane *lane, struct cached_table *cache,
                              const void *table, size_t bytes, struct error *err)
{
    char *copy = lane->block + cache->offset;
    if (text_equal(buffer_text(&cache->sent), (struct text){table, bytes})) {
        return copy;
    }
    buffer_clear(&cache->sent);
    buffer_append(&cache->sent, table, bytes);
    return lane->driver->upload(lane->stream, copy, cache->sent.data, bytes, err) ? copy : NULL;
}

/* Runs the job, whose input has been sent, and asks for the first results. */
static bool launch(struct device_lane *lane, const struct grid *grid, struct error *err)
{
    struct device_job *job = &lane->job;
    const struct driver *driver = lane->driver;
    job->grid = *grid;
    job->grid.steps = send_table(lane, &lane->steps, grid->steps,
                                 (size_t)(DAY_S / grid->step_s) * sizeof *grid->steps, err);
    return job->grid.steps != NULL &&
           driver->clear(lane->stream, job->tally, sizeof *job->tally, err) &&
           driver->launch(lane->stream, job, err) &&
           driver->download(lane->stream, lane->stage, job->tally,
                            sizeof *job->tally + lane->first_bars * sizeof *job->bars, err);
}

static bool fetch(struct device_lane *lane, void *to, const void *from, size_t bytes,
                  struct error *err)
{
    return lane->driver->download(lane->stream, to, from, bytes, err) &&
           lane->driver->wait(lane->stream, err);
}

/* `names` is the text that the bars' symbols point into, or NULL where they are ids. */
static bool collect_bars(struct device_lane *lane, size_t total, const char *names,
                         struct partials *out, struct error *err)
{
    struct partial *bars = (struct partial *)(lane->stage + sizeof(struct device_tally));
    size_t staged = MIN(lane->first_bars, total);
    for (size_t done = 0; done < total; done += staged) {
        if (done > 0) {
            staged = MIN(total - done, STAGE_BARS);
            if (!fetch(lane, bars, lane->job.bars + done, staged * sizeof *bars, err)) {
                return false;
            }
        }
        for (size_t i = 0; i < staged; i++) {
            uint32_t symbol = bars[i].symbol;
            if (names != NULL) {
                struct text name = {names + (symbol >> SYMBOL_LENGTH_BITS),
                                    symbol % (1 << SYMBOL_LENGTH_BITS)};
                symbol = symbols_intern(&out->symbols, name);
            }
            bar_merge(partials_bar(out, symbol, bars[i].cell), &bars[i].bar);
        }
    }
    lane->first_bars = MIN(total + total / 4 + FIRST_BARS_MIN, STAGE_BARS);
    return true;
}

static bool has_symbols(const struct scan_job *job)
{
    return job->plan.column[FIELD_SYMBOL] >= 0;
}

static bool scan_start(struct lane *base, const struct scan_job *scan, struct error *err)
{
    struct device_lane *lane = (struct device_lane *)base;
    struct device_job *job = &lane->job;
    if (scan->text.length > lane->text_max_bytes) {
        return true;
    }
    if (lane->stream == NULL && !prepare(lane, err)) {
        return false;
    }
    bool records = scan->plan.shape == SCAN_F64;
    job->kind = records ? INPUT_RECORDS : INPUT_TEXT;
    job->count = (uint32_t)(scan->text.length / (records ? F64_RECORD_BYTES : 1));
    job->symbol_mask = power_of_two_from(MIN(job->count, job->tick_capacity) + 1) - 1;
    job->plan = scan->plan;
    job->plan.zone = NULL;
    if (scan->plan.zone != NULL && scan->plan.zone_count <= ZONE_TABLE_MAX) {
        job->plan.zone = send_table(lane, &lane->zone, scan->plan.zone,
                                    scan->plan.zone_count * sizeof *scan->plan.zone, err);
        if (job->plan.zone == NULL) {
            return false;
        }
    }
    return lane->driver->upload(lane->stream, (char *)job->input, scan->text.data,
                                scan->text.length, err) &&
           (!has_symbols(scan) ||
            lane->driver->clear(lane->stream, job->symbols,
                                (job->symbol_mask + 1) * sizeof *job->symbols, err)) &&
           launch(lane, scan->grid, err);
}

static int compare_offsets(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static bool scan_finish(struct lane *base, const struct scan_job *scan, struct partials *out,
                        struct scan_result *result, struct error *err)
{
    struct device_lane *lane = (struct device_lane *)base;
    const struct device_job *job = &lane->job;
    scan_result_clear(result);
    result->declined = scan->text.length > lane->text_max_bytes;
    if (result->declined || !lane->driver->wait(lane->stream, err)) {
        return result->declined;
    }
    struct device_tally tally;
    memcpy(&tally, lane->stage, sizeof tally);
    result->declined = tally.lines > job->tick_capacity || tally.bars > job->bar_capacity;
    if (result->declined) {
        return true;
    }
    result->lines = job->kind == INPUT_RECORDS ? job->count : tally.lines;
    result->count = tally.handed_back;
    RESERVE(result->handed_back, result->capacity, result->count);
    if (!collect_bars(lane, tally.bars, has_symbols(scan) ? scan->text.data : NULL, out, err) ||
        (result->count > 0 && !fetch(lane, result->handed_back, job->handed_back,
                                     result->count * sizeof *job->handed_back, err))) {
        return false;
    }
    qsort(result->handed_back, result->count, sizeof *result->handed_back, compare_offsets);
    return true;
}

static bool fold(struct lane *base, const struct grid *grid, const struct tick *ticks, size_t count,
                 struct partials *out, struct error *err)
{
    struct device_lane *lane = (struct device_lane *)base;
    lane->job.kind = INPUT_TICKS;
    lane->job.count = (uint32_t)count;
    return (lane->stream != NULL || prepare(lane, err)) &&
           lane->driver->upload(lane->stream, lane->job.ticks, ticks, count * sizeof *ticks, err) &&
           launch(lane, grid, err) && lane->driver->wait(lane->stream, err) &&
           collect_bars(lane, ((const struct device_tally *)lane->stage)->bars, NULL, out, err);
}

static void destroy(struct lane *base)
{
    struct device_lane *lane = (struct device_lane *)base;
    if (lane->stream != NULL) {
        lane->driver->stream_destroy(lane->stream);
    }
    pool_give(lane->pool, lane->block);
    pool_give(lane->pool, lane->stage);
    buffer_release(&lane->steps.sent);
    buffer_release(&lane->zone.sent);
    free(lane);
}

struct lane *device_lane_create(struct driver *driver, struct pool *pool, size_t text_max_bytes)
{
    struct device_lane *lane = memory_new(1, sizeof *lane);
    lane->lane = (struct lane){scan_start, scan_finish, fold, destroy};
    lane->driver = driver;
    lane->pool = pool;
    lane->text_max_bytes = text_max_bytes;
    lane->first_bars = FIRST_BARS_MIN;
    return &lane->lane;
}
