#include "pipeline/aggregator.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/hello.h"
#include "format/detect/outline.h"
#include "format/read/events.h"
#include "format/read/learn_pattern.h"
#include "kernels/cpu/cpu.h"
#include "pipeline/id_filter.h"

#define CPU_FOLD_TICKS 256          /* Few enough to stay in the cache. */
#define PATTERN_TEXT_MIN_BYTES 4096 /* Less is read sooner than a pattern is learned. */

struct aggregator {
    struct engine *engine;
    struct store *store;
    struct lane *cpu, *device;
    size_t device_chunk_bytes;
    struct reader *reader;
    struct id_filter filter;
    bool expects_ids; /* The last chunk had deduplicated symbols, so scan ids. */
    struct scan_result scanned;
    struct tick ticks[FOLD_TICKS_MAX];
    size_t tick_count;

    /* State for the current chunk. */
    const struct feed_setup *setup;
    struct chunk *chunk;
    struct history *history; /* NULL unless the chunk is folded in its turn. */
    struct lane *lane;
    struct symbol_naming naming;
    struct learned_pattern learned;
    bool may_have_ids;
    struct trade_id numbering; /* The kind and venue of the ids that the scan reads. */
    struct error fault;
};

static void make_device_lane(struct aggregator *aggregator, size_t chunk_bytes)
{
    aggregator->device = engine_device_lane(aggregator->engine, chunk_buffer_bytes(chunk_bytes));
    aggregator->device_chunk_bytes = chunk_bytes;
}

struct aggregator *aggregator_create(struct engine *engine, struct store *store,
                                     bool may_use_device)
{
    struct aggregator *aggregator = memory_new(1, sizeof *aggregator);
    aggregator->engine = engine;
    aggregator->store = store;
    aggregator->cpu = cpu_lane_create(cpu_best_path());
    if (may_use_device) {
        make_device_lane(aggregator, engine_sizes(engine)->chunk_bytes);
    }
    aggregator->reader = reader_create();
    return aggregator;
}

static void drop_device(struct aggregator *aggregator)
{
    if (aggregator->device != NULL) {
        aggregator->device->destroy(aggregator->device);
        aggregator->device = NULL;
    }
    aggregator->lane = aggregator->cpu;
}

void aggregator_destroy(struct aggregator *aggregator)
{
    if (aggregator == NULL) {
        return;
    }
    drop_device(aggregator);
    aggregator->cpu->destroy(aggregator->cpu);
    reader_destroy(aggregator->reader);
    id_filter_release(&aggregator->filter);
    scan_result_release(&aggregator->scanned);
    free(aggregator);
}

static const struct zone *scan_zone(const struct aggregator *aggregator)
{
    const struct layout *layout = aggregator->setup->layout;
    if (aggregator->setup->input_zone != NULL) {
        return aggregator->setup->input_zone;
    }
    if (layout_has(layout, ROLE_SYMBOL) || layout_names_by_venue(layout)) {
        return aggregator->chunk->view->common_zone;
    }
    return naming_find_market(&aggregator->naming, text_of(layout->symbol))->zone;
}

/* A scan enforces only SCAN_LINE_MAX_BYTES, so a lower limit must be checked beforehand. */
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

/* A scan does not read the venue column. If the venue affects symbol names or trade ids, the chunk
 * can be scanned only if all its lines have the same venue. Returns whether it can be. */
static bool plan_venue(struct aggregator *aggregator, struct chunk *chunk)
{
    const struct layout *layout = aggregator->setup->layout;
    struct scan_plan *plan = &chunk->job.plan;
    struct fields common = plan->pattern != NULL ? aggregator->learned.fields : (struct fields){0};
    bool names = layout_names_by_venue(layout);
    if (plan->pattern == NULL &&
        (names || (plan->column[FIELD_ID] >= 0 && layout_numbers_by_venue(layout))) &&
        !trade_id_find_common_venue(layout, chunk->job.text, &common)) {
        return false;
    }
    aggregator->numbering = trade_id_numbering(layout, &common);
    if (names) {
        chunk->venue = trade_id_venue_name(layout, &common);
        int room = reader_room_beside_venue(layout, chunk->venue);
        plan->symbol_max_bytes = (uint32_t)MAX(room, 0);
        return room > (int)strlen(layout->symbol);
    }
    return true;
}

static bool plan_fields(struct aggregator *aggregator, struct chunk *chunk)
{
    const struct feed_setup *setup = aggregator->setup;
    const struct layout *layout = setup->layout;
    struct scan_job *job = &chunk->job;
    bool with_ids =
        aggregator->may_have_ids && (dedup_is_on(setup->source.dedup) || aggregator->expects_ids);
    if (layout->format == FORMAT_JSON || layout->format == FORMAT_LINE) {
        struct reader_setting setting = {layout, setup->input_zone, chunk->now_ns};
        return job->text.length >= PATTERN_TEXT_MIN_BYTES &&
               pattern_learn(aggregator->reader, &setting, job->text, with_ids, &job->plan,
                             &aggregator->learned);
    }
    if (with_ids) {
        layout_plan_ids(layout, layout->column[ROLE_ID], &job->plan);
    }
    return job->plan.shape != SCAN_NOTHING;
}

/* A file whose events differ is refused, which only the general reader does. */
static bool has_usual_events(const struct aggregator *aggregator, const struct scan_job *job)
{
    const struct layout *layout = aggregator->setup->layout;
    return source_is_live(&aggregator->setup->source) ||
           (job->plan.pattern != NULL
                ? !event_differs(layout, aggregator->learned.fields.of[ROLE_EVENT])
                : events_agree(layout, job->text));
}

static void plan_scan(struct aggregator *aggregator, struct chunk *chunk)
{
    struct scan_plan *plan = &chunk->job.plan;
    *plan = layout_scan_plan(aggregator->setup->layout);
    plan->latest_ns = reader_latest_ns(chunk->now_ns);
    plan->first_rank = chunk->first_rank;
    aggregator->naming = (struct symbol_naming){aggregator->setup->layout, aggregator->store,
                                                aggregator->setup->source.rules};
    const struct zone *zone = scan_zone(aggregator);
    plan->zone = zone == NULL ? NULL : zone->table;
    plan->zone_count = zone == NULL ? 0 : (uint32_t)zone->count;
    chunk->job.grid = &chunk->view->grid;
    chunk->scanning = !chunk->ids_checked && aggregator->history == NULL &&
                      chunk->job.text.length > 0 && plan_fields(aggregator, chunk) &&
                      (!format_is_text(aggregator->setup->layout->format) ||
                       !has_long_line(chunk->job.text, chunk->line_max_bytes)) &&
                      has_usual_events(aggregator, &chunk->job) && plan_venue(aggregator, chunk);
    aggregator->naming.venue = chunk->venue;
}

/* Sending the general reader's ticks to a device costs more than folding them, and trade ids may
 * give them equal ranks, which a device cannot take. */
static bool may_fold_ticks_on_device(const struct aggregator *aggregator)
{
    return !aggregator->may_have_ids && !engine_is_automatic(aggregator->engine);
}

static void choose_lane(struct aggregator *aggregator, const struct chunk *chunk)
{
    struct engine *engine = aggregator->engine;
    bool uses_device =
        chunk->scanning ? engine_scans_on_device(engine, chunk->job.text.length, chunk->prefers_cpu)
                        : may_fold_ticks_on_device(aggregator);
    if (engine_has_given_up(engine)) {
        drop_device(aggregator);
    } else if (uses_device && aggregator->device != NULL &&
               aggregator->device_chunk_bytes < MIN(chunk->length, WIDE_CHUNK_BYTES)) {
        drop_device(aggregator);
        make_device_lane(aggregator, WIDE_CHUNK_BYTES);
    }
    aggregator->lane =
        uses_device && aggregator->device != NULL ? aggregator->device : aggregator->cpu;
}

static void fall_back_to_cpu(struct aggregator *aggregator)
{
    engine_give_up_device(aggregator->engine, &aggregator->fault);
    drop_device(aggregator);
}

bool aggregator_start(struct aggregator *aggregator, struct chunk *chunk)
{
    const struct feed_setup *setup = chunk->setup;
    aggregator->setup = setup;
    aggregator->chunk = chunk;
    aggregator->may_have_ids =
        setup->source.dedup == DEDUP_REQUIRED || chunk->ids_checked ||
        (layout_has(setup->layout, ROLE_ID) &&
         (dedup_is_on(setup->source.dedup) || store_dedups_any(aggregator->store)));
    plan_scan(aggregator, chunk);
    choose_lane(aggregator, chunk);
    if (chunk->scanning &&
        !aggregator->lane->scan_start(aggregator->lane, &chunk->job, &aggregator->fault)) {
        fall_back_to_cpu(aggregator);
    }
    return aggregator->lane != aggregator->cpu;
}

static bool fold_ticks(struct aggregator *aggregator)
{
    size_t count = aggregator->tick_count;
    aggregator->tick_count = 0;
    return count == 0 ||
           aggregator->lane->fold(aggregator->lane, aggregator->chunk->job.grid, aggregator->ticks,
                                  count, &aggregator->chunk->batch.partials, &aggregator->fault);
}

static void keep_reject(struct aggregator *aggregator, struct text line, int64_t number,
                        const char *reason)
{
    struct reject *reject = rejects_add(&aggregator->chunk->batch.rejects);
    reject->line = number;
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
    if (hello_may_hold_secret(line)) {
        /* A misplaced hello may hold a token, which must not reach the database or the log. */
        line = text_of(HELLO_WORD " ...");
        text_copy(text_of("a hello must be the first line"), reject->reason, sizeof reject->reason);
    }
    text_show(line, reject->text, sizeof reject->text);
    if (outline_is_other_header(aggregator->setup->layout, line)) {
        aggregator->chunk->failed = true;
        error_set(&aggregator->chunk->error, ERROR_INPUT,
                  "a second header, '%s', puts the columns in another order: split the input there",
                  SHOWN(line));
    }
}

/* Finds line numbers for increasing positions in the text, without recounting from the start. */
struct line_counter {
    const char *at;
    int64_t lines;
};

static int64_t line_number(struct line_counter *counter, const struct layout *layout,
                           const char *line)
{
    struct text rest = text_between(counter->at, line);
    for (struct text passed; format_next_record(layout->format, &rest, &passed);) {
        counter->lines++;
    }
    counter->at = line;
    return counter->lines + 1;
}

/* Unless ids are required, a tick without one passes here, and the store decides whether its day
 * accepts it. */
static enum tick_mark check_trade_id(struct aggregator *aggregator, struct read_record *record)
{
    struct chunk *chunk = aggregator->chunk;
    struct tick *tick = &record->tick;
    struct trade_id id;
    bool has_one_venue = true;
    if ((!record->has_id && aggregator->setup->source.dedup != DEDUP_REQUIRED) ||
        !id_filter_uses_id(&aggregator->filter, tick) ||
        !reader_read_id(aggregator->reader, record, &id)) {
        return record->verdict == VERDICT_ACCEPTED ? TICK_UNMARKED : TICK_LEFT_OUT;
    }
    if (!chunk->ids_checked) {
        id_filter_collect(&aggregator->filter, tick, id, &chunk->batch.ids);
    } else if (!id_filter_passes(&aggregator->filter, tick, id, &has_one_venue)) {
        record->verdict = VERDICT_DUPLICATE;
        return TICK_LEFT_OUT;
    }
    tick->rank = id.number >= 0 && has_one_venue ? rank_of_id(id.number) : tick->rank;
    return has_one_venue ? TICK_UNMARKED : TICK_RANKED_BY_ARRIVAL;
}

static void check_in_context(struct aggregator *aggregator, struct text line,
                             struct read_record *record)
{
    const struct feed_setup *setup = aggregator->setup;
    struct chunk *chunk = aggregator->chunk;
    if (event_differs(setup->layout, record->event) && !source_is_live(&setup->source)) {
        chunk->failed = !events_refuse(setup->layout, record->event, &chunk->error);
    } else if (aggregator->history != NULL) {
        history_settle(aggregator->history, &aggregator->naming, chunk, line, record);
    } else {
        survey_add(chunk, record);
    }
}

/* A line has more bytes than records, so the line's offset plus the record's place is unique, and
 * in order. */
static bool take_record(struct aggregator *aggregator, struct text line, struct read_record *record,
                        struct line_counter *counter)
{
    struct chunk *chunk = aggregator->chunk;
    struct batch *batch = &chunk->batch;
    int64_t offset = line.data - chunk->job.text.data + record->place;
    record->tick.rank = layout_rank(aggregator->setup->layout, chunk->first_rank + offset);
    bool has_tick = record->verdict == VERDICT_ACCEPTED || record->is_half_quote;
    if (record->verdict == VERDICT_ACCEPTED && aggregator->may_have_ids) {
        kept_text_mark(&chunk->kept, (size_t)offset, check_trade_id(aggregator, record));
    }
    if (has_tick && record->verdict != VERDICT_REJECTED && !chunk->failed) {
        check_in_context(aggregator, line, record);
    }
    batch->counts.of[record->verdict]++;
    if (record->verdict == VERDICT_REJECTED) {
        keep_reject(aggregator, line, line_number(counter, aggregator->setup->layout, line.data),
                    record->reason);
    }
    if (record->verdict != VERDICT_ACCEPTED) {
        return true;
    }
    if (record->is_half_quote || record->local_kind == LOCAL_REPEATED) {
        kept_text_amend(&chunk->kept, (size_t)offset, &record->tick);
    }
    batch->skipped_times += record->local_kind == LOCAL_SKIPPED;
    if (layout_has_totals(aggregator->setup->layout)) {
        batch_add_total(batch,
                        (struct total_tick){record->tick,
                                            grid_cell(chunk->job.grid, record->tick.time_ns).key});
        return true;
    }
    batch->out_of_range += !tick_is_in_range(&record->tick);
    if (record->extras != NULL) {
        struct bar bar = reader_make_bar(record);
        int64_t cell = grid_cell(chunk->job.grid, record->tick.time_ns).key;
        bar_merge(partials_bar(&batch->partials, record->tick.symbol, cell), &bar);
        return true;
    }
    aggregator->ticks[aggregator->tick_count++] = record->tick;
    return aggregator->tick_count <
               (aggregator->lane == aggregator->cpu ? CPU_FOLD_TICKS : FOLD_TICKS_MAX) ||
           fold_ticks(aggregator);
}

static bool read_line(struct aggregator *aggregator, struct text line, struct line_counter *counter)
{
    struct read_record record;

    for (bool more = reader_read(aggregator->reader, line, &record); more;
         more = reader_read_next(aggregator->reader, &record)) {
        aggregator->chunk->batch.counts.extra_records += record.place > 0;
        if (!take_record(aggregator, line, &record, counter)) {
            return false;
        }
    }
    return true;
}

static bool read_lines(struct aggregator *aggregator, bool all)
{
    const struct feed_setup *setup = aggregator->setup;
    struct chunk *chunk = aggregator->chunk;
    struct text text = chunk->job.text;
    struct line_counter counter = {text.data, 0};
    struct reader_setting setting = {
        setup->layout,      setup->input_zone,   chunk->now_ns,    source_is_live(&setup->source),
        naming_find_market, &aggregator->naming, &chunk->job.plan, chunk->line_max_bytes};
    struct text line;
    bool ok = true;
    reader_begin(aggregator->reader, &setting, &chunk->batch.partials.symbols);
    survey_add_scanned(chunk, aggregator->reader, aggregator->scanned.count > 0);
    for (struct text rest = text;
         ok && all && format_next_record(setup->layout->format, &rest, &line);) {
        chunk->batch.lines++;
        ok = read_line(aggregator, line, &counter);
    }
    for (size_t i = 0; ok && !all && i < aggregator->scanned.count; i++) {
        struct text rest = text_after(text, aggregator->scanned.handed_back[i]);
        format_next_record(setup->layout->format, &rest, &line);
        ok = read_line(aggregator, line, &counter);
    }
    chunk->batch.handed_back = all ? chunk->batch.lines : (int64_t)aggregator->scanned.count;
    return ok && fold_ticks(aggregator);
}

/* A scan reads ids for all symbols or for none, but the symbols are known only afterwards. Returns
 * whether the choice was right for all of them. */
static bool scan_used_ids_correctly(struct aggregator *aggregator)
{
    const struct chunk *chunk = aggregator->chunk;
    enum id_use planned = chunk->job.plan.column[FIELD_ID] >= 0 ? IDS_USED : IDS_UNUSED;
    bool correct = true;
    aggregator->expects_ids = false;
    for (uint32_t symbol = 0; symbol < chunk->batch.partials.symbols.count; symbol++) {
        enum id_use use = id_filter_use_of(&aggregator->filter, symbol);
        aggregator->expects_ids |= use == IDS_USED;
        correct &= use == planned;
    }
    return correct;
}

static void begin_folding(struct aggregator *aggregator)
{
    struct chunk *chunk = aggregator->chunk;
    batch_clear_records(&chunk->batch);
    chunk->batch.ids.count = chunk->ids_checked ? chunk->batch.ids.count : 0;
    chunk->kept.mark_count = chunk->kept.amended_count = 0;
    survey_clear(&chunk->survey);
    id_filter_begin(&aggregator->filter, &aggregator->naming, aggregator->setup->source.dedup,
                    &chunk->batch.partials.symbols);
    aggregator->tick_count = 0;
}

/* What a device declines, the CPU scans. False only if the lane failed. */
static bool finish_scan(struct aggregator *aggregator)
{
    struct chunk *chunk = aggregator->chunk;
    for (;; aggregator->lane = aggregator->cpu) {
        if (!aggregator->lane->scan_finish(aggregator->lane, &chunk->job, &chunk->batch.partials,
                                           &aggregator->scanned, &aggregator->fault)) {
            return false;
        }
        if (!aggregator->scanned.declined) {
            aggregator->lane =
                may_fold_ticks_on_device(aggregator) ? aggregator->lane : aggregator->cpu;
            return true;
        }
    }
}

/* False only if the lane failed. */
static bool fold_chunk(struct aggregator *aggregator)
{
    struct chunk *chunk = aggregator->chunk;
    struct batch *batch = &chunk->batch;
    const struct layout *layout = aggregator->setup->layout;
    begin_folding(aggregator);
    if (!chunk->scanning) {
        return read_lines(aggregator, true);
    }
    if (!layout_has(layout, ROLE_SYMBOL)) {
        symbols_intern(&batch->partials.symbols, text_of(layout->symbol));
    }
    if (!finish_scan(aggregator)) {
        return false;
    }
    if (aggregator->may_have_ids && !scan_used_ids_correctly(aggregator)) {
        begin_folding(aggregator);
        return read_lines(aggregator, true);
    }
    id_filter_collect_scanned(&aggregator->filter, &batch->partials, aggregator->numbering,
                              &batch->ids);
    batch->lines = aggregator->scanned.lines;
    batch->counts.of[VERDICT_ACCEPTED] = batch->lines - (int64_t)aggregator->scanned.count;
    return read_lines(aggregator, false);
}

/* Any further fold of the chunk is by the general reader. */
static void fold_and_name(struct aggregator *aggregator)
{
    struct chunk *chunk = aggregator->chunk;
    do {
        while (!fold_chunk(aggregator)) {
            fall_back_to_cpu(aggregator);
        }
        chunk->scanning = false;
    } while (chunk_join_lines(chunk));
    chunk->awaits_venues = !naming_name_batch(&aggregator->naming, &chunk->batch);
}

static uint64_t hash_last_record(const struct layout *layout, struct text text)
{
    size_t record_bytes = format_spec(layout->format)->record_bytes;
    if (record_bytes > 0) {
        return reader_hash_record(text_after(text, text.length - MIN(text.length, record_bytes)));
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

static void reject_unfinished_record(struct aggregator *aggregator, struct chunk *chunk)
{
    const struct layout *layout = aggregator->setup->layout;
    size_t record_bytes = format_spec(layout->format)->record_bytes;
    if (chunk->cut.length == 0 || (record_bytes == 0 && !layout_is_record(layout, chunk->cut))) {
        return;
    }
    char reason[64] = "the last line has no newline, and may have been cut";
    if (record_bytes > 0) {
        snprintf(reason, sizeof reason, "the last record is shorter than %zu bytes", record_bytes);
    }
    chunk->batch.counts.of[VERDICT_REJECTED]++;
    chunk->batch.cut_lines += chunk->ending == ENDING_CUT;
    keep_reject(aggregator, chunk->cut, chunk->batch.lines + 1, reason);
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

void aggregator_finish(struct aggregator *aggregator)
{
    const struct feed_setup *setup = aggregator->setup;
    struct chunk *chunk = aggregator->chunk;
    if (chunk->ids_checked) {
        id_filter_admit(&aggregator->filter, &chunk->batch.ids, &chunk->earlier_venues);
    }
    if (source_is_live(&setup->source) && chunk->kept.setup == NULL) {
        keep_text(setup, chunk);
    }
    bool follows_pattern = chunk->scanning && chunk->job.plan.pattern != NULL;
    fold_and_name(aggregator);
    /* Lines of other venues were read last, but venues are decided in the order of the input. */
    if (follows_pattern && chunk->awaits_venues && chunk->batch.handed_back > 0) {
        fold_and_name(aggregator);
    }
    if (!chunk->ids_checked) {
        chunk->repeats_ids = ids_settle(&chunk->batch.ids);
    }
    chunk->batch.ids_are_optional =
        setup->source.dedup == DEDUP_IF_GIVEN && layout_has(setup->layout, ROLE_ID);
    chunk->batch.fallbacks =
        aggregator->lane == aggregator->cpu && engine_has_given_up(aggregator->engine);
    if (setup->source.kind == SOURCE_STREAM) {
        chunk->batch.record_hash = hash_last_record(setup->layout, chunk->job.text);
    }
    reject_unfinished_record(aggregator, chunk);
}

void aggregator_fold_in_turn(struct aggregator *aggregator, struct chunk *chunk,
                             struct history *history)
{
    int64_t handed_back = chunk->batch.handed_back; /* By the scan, which does not run again. */
    aggregator->history = history;
    aggregator_start(aggregator, chunk);
    aggregator_finish(aggregator);
    aggregator->history = NULL;
    chunk->batch.handed_back = handed_back;
}
