#include "store/sources/repeats.h"

#include <math.h>

#define RUNS_TO_DIFFER 3
#define STEPS_BEFORE_SEEK 8
#define NOTIONAL_TOLERANCE 1e-10 /* Relative. */

bool repeats_can_use(const struct stored_symbol *symbol, size_t which, struct interval span)
{
    for (size_t i = 0; i < which; i++) {
        const struct series *finer = symbol->series[i];
        if (finer->complete && interval_seconds(finer->interval) >= interval_seconds(span)) {
            return false;
        }
    }
    return interval_seconds(symbol->series[which]->interval) >= interval_seconds(span);
}

static bool have_same_open(const struct bar *a, const struct bar *b)
{
    return a->first_ns == b->first_ns && a->open == b->open;
}

static bool have_same_close(const struct bar *a, const struct bar *b)
{
    return a->last_ns == b->last_ns && a->close == b->close;
}

/* Where times tie, open and close depend on the order of the records. The notional depends on it
 * only through rounding. */
static bool have_same_trades(const struct repeat_search *search, const struct bar *a,
                             const struct bar *b)
{
    bool same_volume = a->volume.low == b->volume.low && a->volume.high == b->volume.high;
    return a->first_ns == b->first_ns && a->last_ns == b->last_ns && a->high == b->high &&
           a->low == b->low && a->count == b->count && (same_volume || search->has_totals) &&
           ((a->open == b->open && a->close == b->close) ||
            fabs(a->notional - b->notional) <= NOTIONAL_TOLERANCE * fabs(a->notional));
}

/* Whether the times of two bars' ticks overlap. If one ends at the instant the other begins, they
 * overlap only if the price there is the same. */
static bool ticks_interleave(const struct bar *a, const struct bar *b)
{
    return (a->first_ns < b->last_ns || (a->first_ns == b->last_ns && a->open == b->close)) &&
           (b->first_ns < a->last_ns || (b->first_ns == a->last_ns && b->open == a->close));
}

static void note_repeat(struct repeat_search *search, const struct bar *bar)
{
    search->ticks += bar->first_ns > search->times.to_ns ? bar->count : 0;
    time_range_widen(&search->times, bar->first_ns, bar->last_ns);
}

static void note_difference(struct repeat_search *search)
{
    search->match.count = 0;
    search->match_is_suspect = false;
    search->after_difference = true;
}

/* Takes a bar that only one side has. A run of them is a hole in the other side, which is no
 * evidence. If such runs alternate between the sides, or the sides have differed before, they hold
 * different trades. */
static void note_unpaired(struct repeat_search *search, bool is_stored)
{
    if (search->unpaired_runs == 0 || search->unpaired_is_stored != is_stored) {
        search->unpaired_is_stored = is_stored;
        search->unpaired_runs++;
    }
    if (search->unpaired_runs >= RUNS_TO_DIFFER || (is_stored && search->has_differed)) {
        note_difference(search);
    }
}

/* A source can start or end within a bar. That bar then shares only its open or its close with the
 * other side's, and does not count as a difference. */
static void compare(struct repeat_search *search, const struct bar *stored, const struct bar *bar)
{
    if (!have_same_trades(search, stored, bar)) {
        if (search->match_is_suspect && have_same_open(stored, bar)) {
            note_repeat(search, &search->match);
        }
        note_difference(search);
        search->after_difference = !have_same_close(stored, bar);
        search->has_differed |= search->after_difference && !have_same_open(stored, bar);
        return;
    }
    if (search->match.count > 0) {
        note_repeat(search, &search->match);
        note_repeat(search, bar);
    }
    search->match = *bar;
    search->match_is_suspect = !search->after_difference;
}

static void step(struct repeat_search *search)
{
    if (!rows_next(search->sql, search->cursor, &search->stored, NULL)) {
        search->stored.bar.count = 0;
    }
}

static void seek(struct repeat_search *search, int64_t start_s)
{
    sqlite3_reset(search->cursor);
    search->cursor = rows_select(search->sql, search->series_id, start_s, INT64_MAX);
    step(search);
}

void repeats_add(struct repeat_search *search, const struct row *row, enum stored_origin origin)
{
    struct id_day day = id_days_find(search->sql, search->symbol, row->period.date);
    const struct row *stored = &search->stored;
    if (day.keeps_ids && !day.partial) {
        return;
    }
    if (search->cursor == NULL) {
        seek(search, row->period.start_s);
    }
    for (int steps = 0; stored->bar.count > 0 && stored->period.start_s < row->period.start_s;
         steps++) {
        note_unpaired(search, true);
        if (steps < STEPS_BEFORE_SEEK) {
            step(search);
        } else {
            seek(search, row->period.start_s);
        }
    }
    if (stored->bar.count == 0 || stored->period.start_s != row->period.start_s) {
        note_unpaired(search, false);
        return;
    }
    search->unpaired_runs = 0;
    bool both_have_ids =
        id_of_rank(stored->bar.first_rank) >= 0 && id_of_rank(row->bar.first_rank) >= 0;
    bool is_one_market =
        origin == ORIGIN_REPLACEMENT || (origin == ORIGIN_OTHER && day.keeps_ids && !both_have_ids);
    if (is_one_market && ticks_interleave(&stored->bar, &row->bar)) {
        note_repeat(search, &row->bar);
    }
    compare(search, &stored->bar, &row->bar);
    step(search);
}

struct time_range repeats_end(struct repeat_search *search)
{
    sqlite3_reset(search->cursor);
    if (search->match_is_suspect) {
        note_repeat(search, &search->match);
    }
    return search->times;
}
