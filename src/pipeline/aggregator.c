#include "pipeline/aggregator.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/hello.h"
#include "format/detect/outline.h"
#include "format/read/reader.h"
#include "kernels/cpu/cpu.h"
#include "pipeline/dedup/filter.h"

#define CPU_FOLD_TICKS 256 /* Few enough to stay in the cache. */

struct folder {
    struct engine *engine;
    struct store *store;
    struct lane *cpu, *device;
    struct reader *reader;
    struct id_filter *filter;
    bool expects_ids; /* The last chunk that may have had deduplicated symbols did have some. */
    struct scan_result scanned;
    struct tick ticks[FOLD_TICKS_MAX];
    size_t tick_count;

    /* Of the chunk in hand. */
    const struct feed_setup *setup;
    struct chunk *chunk;
    struct lane *lane;
    struct naming naming;
    bool may_have_ids;
    struct trade_id numbering; /* Of the ids that a scan reads. */
    struct error fault;
};

struct folder *folder_create(struct engine *engine, struct store *store)
{
    struct folder *folder = memory_new(1, sizeof *folder);
    folder->engine = engine;
    folder->store = store;
    folder->cpu = cpu_lane_create(cpu_best_path());
    folder->device = engine_device_lane(engine, chunk_buffer_bytes(engine_chunk_bytes(engine)));
    folder->reader = reader_create();
    folder->filter = id_filter_create();
    return folder;
}

static void drop_device(struct folder *folder)
{
    if (folder->device != NULL) {
        folder->device->destroy(folder->device);
        folder->device = NULL;
    }
    folder->lane = folder->cpu;
}

void folder_destroy(struct folder *folder)
{
    drop_device(folder);
    folder->cpu->destroy(folder->cpu);
    reader_destroy(folder->reader);
    id_filter_destroy(folder->filter);
    scan_result_release(&folder->scanned);
    free(folder);
}

bool folder_works_alone(const struct folder *folder)
{
    return folder->lane != folder->cpu;
}

static const struct zone *zone_to_scan_in(const struct folder *folder)
{
    const struct layout *layout = folder->setup->layout;
    if (folder->setup->input_zone != NULL || layout_has(layout, ROLE_SYMBOL) ||
        layout_names_by_venue(layout)) {
        return folder->setup->input_zone != NULL ? folder->setup->input_zone
                                                 : folder->chunk->view->common_zone;
    }
    return naming_find_market(&folder->naming, text_of(layout->symbol))->zone;
}

/* A scan hands back only what passes its own limit. */
static bool has_long_line(struct text text, size_t max_bytes)
{
    while (max_bytes < SCAN_LINE_MAX_BYTES && text.length > max_bytes) {
        const char *newline = memrchr(text.data, '\n', max_bytes + 1);
        if (newline == NULL) {
            return true;
        }
        text = text_between(newline + 1, text_end(text));
    }
    return false;
}

static bool always_uses_ids(const struct source *source)
{
    return source->dedup == DEDUP_REQUIRED || source->dedup == DEDUP_IF_GIVEN;
}

/* A scan reads no venue. Where that matters, it takes a chunk only if all its lines have the same.
 */
static bool plan_venue(struct folder *folder, struct chunk *chunk)
{
    const struct layout *layout = folder->setup->layout;
    struct scan_plan *plan = &chunk->job.plan;
    struct fields common = {0};
    bool names = layout_names_by_venue(layout);
    if ((names || (plan->column[FIELD_ID] >= 0 && layout_numbers_by_venue(layout))) &&
        !identity_find_common_venue(layout, chunk->job.text, &common)) {
        return false;
    }
    folder->numbering = identity_numbering(layout, &common);
    if (names) {
        chunk->venue = identity_venue_name(layout, &common);
        int room = reader_room_beside_venue(layout, chunk->venue);
        plan->symbol_max_bytes = (uint32_t)MAX(room, 0);
        return room > (int)strlen(layout->symbol);
    }
    return true;
}

static void plan_scan(struct folder *folder, struct chunk *chunk)
{
    struct scan_plan *plan = &chunk->job.plan;
    *plan = layout_scan_plan(folder->setup->layout);
    plan->latest_ns = reader_latest_ns(chunk->now_ns);
    plan->first_rank = chunk->first_rank;
    if (folder->may_have_ids && (always_uses_ids(&folder->setup->source) || folder->expects_ids)) {
        layout_plan_ids(folder->setup->layout, plan);
    }
    chunk->job.grid = &chunk->view->grid;
    chunk->scanning =
        !chunk->screened && plan->shape != SCAN_NOTHING && chunk->job.text.length > 0 &&
        (plan->shape == SCAN_F64 || !has_long_line(chunk->job.text, chunk->line_max_bytes)) &&
        plan_venue(folder, chunk);
    folder->naming = (struct naming){folder->setup->layout, folder->store,
                                     folder->setup->source.rules, chunk->venue};
    const struct zone *zone = zone_to_scan_in(folder);
    plan->zone = zone == NULL ? NULL : zone->table;
    plan->zone_count = zone == NULL ? 0 : (uint32_t)zone->count;
}

static void fall_back(struct folder *folder)
{
    engine_give_up_device(folder->engine, &folder->fault);
    drop_device(folder);
}

void folder_start(struct folder *folder, const struct feed_setup *setup, struct chunk *chunk)
{
    folder->setup = setup;
    folder->chunk = chunk;
    folder->lane = folder->device;
    if (folder->device == NULL || engine_has_given_up(folder->engine)) {
        drop_device(folder);
    }
    folder->may_have_ids = setup->source.dedup == DEDUP_REQUIRED || chunk->screened ||
                           (layout_has(setup->layout, ROLE_ID) &&
                            (always_uses_ids(&setup->source) || store_dedups_any(folder->store)));
    folder->lane = folder->may_have_ids ? folder->cpu : folder->lane;
    plan_scan(folder, chunk);
    if (chunk->scanning && !folder->lane->scan_start(folder->lane, &chunk->job, &folder->fault)) {
        fall_back(folder);
    }
}

static bool fold_ticks(struct folder *folder)
{
    size_t count = folder->tick_count;
    folder->tick_count = 0;
    return count == 0 || folder->lane->fold(folder->lane, folder->chunk->job.grid, folder->ticks,
                                            count, &folder->chunk->batch.partials, &folder->fault);
}

static void keep_reject(struct folder *folder, struct text line, int64_t number, const char *reason)
{
    struct reject *reject = rejects_add(&folder->chunk->batch.rejects);
    reject->line = number;
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
    if (hello_may_hold_secret(line)) {
        /* A hello out of place. Whoever reads the database or the log must not learn its secret. */
        line = text_of(HELLO_WORD " ...");
        text_copy(text_of("a hello must be the first line"), reject->reason, sizeof reject->reason);
    }
    text_show(line, reject->text, sizeof reject->text);
    if (outline_is_other_header(folder->setup->layout, line)) {
        folder->chunk->failed = true;
        error_set(&folder->chunk->error, ERROR_INPUT,
                  "a second header, '%s', puts the columns in another order: split the input there",
                  SHOWN(line));
    }
}

/* Counts lines up to a place in the text, carrying on from the last. */
struct line_counter {
    const char *at;
    int64_t lines;
};

static int64_t number_of(struct line_counter *counter, const struct layout *layout,
                         const char *line)
{
    struct text rest = text_between(counter->at, line);
    for (struct text passed; reader_next(layout, &rest, &passed);) {
        counter->lines++;
    }
    counter->at = line;
    return counter->lines + 1;
}

/* Unless an id is required, the store decides whether the tick's day can do without one. */
static enum tick_mark judge_id(struct folder *folder, struct reading *reading)
{
    struct chunk *chunk = folder->chunk;
    struct tick *tick = &reading->tick;
    struct trade_id id;
    bool has_one_venue = true;
    if ((!reading->has_id && folder->setup->source.dedup != DEDUP_REQUIRED) ||
        !id_filter_uses_id(folder->filter, tick) || !reader_read_id(folder->reader, reading, &id)) {
        return reading->verdict == VERDICT_ACCEPTED ? TICK_UNMARKED : TICK_LEFT_OUT;
    }
    if (!chunk->screened) {
        id_filter_collect(folder->filter, tick, id, &chunk->batch.ids);
    } else if (!id_filter_passes(folder->filter, tick, id, &has_one_venue)) {
        reading->verdict = VERDICT_DUPLICATE;
        return TICK_LEFT_OUT;
    }
    tick->rank = id.number >= 0 && has_one_venue ? rank_of_id(id.number) : tick->rank;
    return has_one_venue ? TICK_UNMARKED : TICK_RANKED_BY_ARRIVAL;
}

static bool read_line(struct folder *folder, struct text line, struct line_counter *counter)
{
    struct chunk *chunk = folder->chunk;
    struct batch *batch = &chunk->batch;
    struct reading reading;
    if (!reader_read(folder->reader, line, &reading)) {
        return true;
    }
    reading.tick.rank = chunk->first_rank + (line.data - chunk->job.text.data);
    if (reading.verdict == VERDICT_ACCEPTED && folder->may_have_ids) {
        kept_text_mark(&chunk->kept, line, chunk->job.text, judge_id(folder, &reading));
    }
    batch->counts.of[reading.verdict]++;
    if (reading.verdict == VERDICT_REJECTED) {
        keep_reject(folder, line, number_of(counter, folder->setup->layout, line.data),
                    reading.reason);
    }
    if (reading.verdict != VERDICT_ACCEPTED) {
        return true;
    }
    batch->repeated_times += reading.local_kind == LOCAL_REPEATED;
    batch->skipped_times += reading.local_kind == LOCAL_SKIPPED;
    folder->ticks[folder->tick_count++] = reading.tick;
    return folder->tick_count < (folder->lane == folder->cpu ? CPU_FOLD_TICKS : FOLD_TICKS_MAX) ||
           fold_ticks(folder);
}

static bool read_lines(struct folder *folder, bool all)
{
    const struct feed_setup *setup = folder->setup;
    struct chunk *chunk = folder->chunk;
    struct text text = chunk->job.text;
    struct line_counter counter = {text.data, 0};
    struct reader_setting setting = {
        setup->layout,      setup->input_zone, chunk->now_ns,    source_is_live(&setup->source),
        naming_find_market, &folder->naming,   &chunk->job.plan, chunk->line_max_bytes};
    struct text line;
    bool ok = true;
    reader_begin(folder->reader, &setting, &chunk->batch.partials.symbols);
    for (struct text rest = text; ok && all && reader_next(setup->layout, &rest, &line);) {
        chunk->batch.lines++;
        ok = read_line(folder, line, &counter);
    }
    for (size_t i = 0; ok && !all && i < folder->scanned.count; i++) {
        struct text rest = text_after(text, folder->scanned.handed_back[i]);
        reader_next(setup->layout, &rest, &line);
        ok = read_line(folder, line, &counter);
    }
    chunk->batch.handed_back = all ? chunk->batch.lines : (int64_t)folder->scanned.count;
    return ok && fold_ticks(folder);
}

/* A scan reads ids for all symbols or for none, and which it should have is known only after it. */
static bool scanned_rightly(struct folder *folder)
{
    const struct chunk *chunk = folder->chunk;
    enum id_use planned = chunk->job.plan.column[FIELD_ID] >= 0 ? IDS_USED : IDS_UNUSED;
    bool rightly = true;
    folder->expects_ids = false;
    for (uint32_t symbol = 0; symbol < chunk->batch.partials.symbols.count; symbol++) {
        enum id_use use = id_filter_use_of(folder->filter, symbol);
        folder->expects_ids |= use == IDS_USED;
        rightly &= use == planned;
    }
    return rightly;
}

static void begin_folding(struct folder *folder)
{
    struct chunk *chunk = folder->chunk;
    batch_clear_records(&chunk->batch);
    chunk->batch.ids.count = chunk->screened ? chunk->batch.ids.count : 0;
    chunk->kept.mark_count = 0;
    id_filter_begin(folder->filter, &folder->naming, folder->setup->source.dedup,
                    &chunk->batch.partials.symbols);
    folder->tick_count = 0;
}

/* False only if the lane failed. */
static bool fold_chunk(struct folder *folder)
{
    struct chunk *chunk = folder->chunk;
    struct batch *batch = &chunk->batch;
    const struct layout *layout = folder->setup->layout;
    begin_folding(folder);
    if (!chunk->scanning) {
        return read_lines(folder, true);
    }
    if (!layout_has(layout, ROLE_SYMBOL)) {
        symbols_intern(&batch->partials.symbols, text_of(layout->symbol));
    }
    if (!folder->lane->scan_finish(folder->lane, &chunk->job, &batch->partials, &folder->scanned,
                                   &folder->fault)) {
        return false;
    }
    if (folder->may_have_ids && !scanned_rightly(folder)) {
        begin_folding(folder);
        return read_lines(folder, true);
    }
    id_filter_collect_scanned(folder->filter, &batch->partials, folder->numbering, &batch->ids);
    if (!folder->scanned.declined) {
        batch->lines = folder->scanned.lines;
        batch->counts.of[VERDICT_ACCEPTED] = batch->lines - (int64_t)folder->scanned.count;
    }
    return read_lines(folder, folder->scanned.declined);
}

static uint64_t hash_last_record(const struct layout *layout, struct text text)
{
    if (layout->format == FORMAT_F64) {
        return reader_hash_record(
            text_after(text, text.length - MIN(text.length, F64_RECORD_BYTES)));
    }
    while (text.length > 0) {
        const char *newline = memrchr(text.data, '\n', text.length - 1);
        struct text rest = text_between(newline == NULL ? text.data : newline + 1, text_end(text));
        struct text line;
        text.length -= rest.length;
        if (text_line(&rest, &line) && layout_is_record(layout, line)) {
            return reader_hash_record(line);
        }
    }
    return 0;
}

static void reject_cut(struct folder *folder, struct chunk *chunk)
{
    const struct layout *layout = folder->setup->layout;
    bool binary = layout->format == FORMAT_F64;
    if (chunk->cut.length > 0 && (binary || layout_is_record(layout, chunk->cut))) {
        chunk->batch.counts.of[VERDICT_REJECTED]++;
        chunk->batch.cut_lines += chunk->ending == ENDING_CUT;
        keep_reject(folder, chunk->cut, chunk->batch.lines + 1,
                    binary ? "the last record is shorter than 48 bytes"
                           : "the last line has no newline, and may have been cut");
    }
}

static void keep_text(const struct feed_setup *setup, struct chunk *chunk)
{
    struct text text = chunk->job.text;
    char *copy = NULL;
    if (setup->text.data != NULL) {
        text.data = setup->text.data + chunk->offset + (text.data - chunk->data);
        text.length = MIN(text.length, (size_t)(text_end(setup->text) - text.data));
    } else {
        text.data = copy = memory_string(text.data, text.length);
    }
    chunk->kept = (struct kept_text){
        setup, text, copy, chunk->now_ns, chunk->first_rank, chunk->line_max_bytes};
}

void folder_finish(struct folder *folder)
{
    const struct feed_setup *setup = folder->setup;
    struct chunk *chunk = folder->chunk;
    if (chunk->screened) {
        id_filter_admit(folder->filter, &chunk->batch.ids, &chunk->earlier_venues);
    }
    if (source_is_live(&setup->source) && chunk->kept.setup == NULL) {
        keep_text(setup, chunk);
    }
    while (!fold_chunk(folder)) {
        fall_back(folder);
    }
    if (!chunk->screened) {
        chunk->repeats_ids = ids_settle(&chunk->batch.ids);
    }
    chunk->awaits_venues = !naming_name_batch(&folder->naming, &chunk->batch);
    chunk->batch.ids_are_optional =
        setup->source.dedup == DEDUP_IF_GIVEN && layout_has(setup->layout, ROLE_ID);
    chunk->batch.fallbacks = folder->lane == folder->cpu && engine_has_given_up(folder->engine);
    if (setup->source.kind == SOURCE_STREAM) {
        chunk->batch.record_hash = hash_last_record(setup->layout, chunk->job.text);
    }
    reject_cut(folder, chunk);
}
