#include "pipeline/history/second_pass.h"

#include <stdlib.h>

/* Smaller steps back are ticks that came a little late. */
#define SYMBOL_STEP_NS (60 * SECOND_NS)
#define FEED_STEP_NS (300 * SECOND_NS)

/* Forgets an earlier year's change. Returns whether the pass has had records of this one. */
static bool join(struct pass *pass, int64_t time_ns)
{
    bool is_known = llabs(time_ns / SECOND_NS - pass->last_ns / SECOND_NS) < DAY_S;
    if (!is_known) {
        *pass = (struct pass){time_ns};
    }
    return is_known;
}

/* Returns whether the time steps back by `step_ns` or more. */
static bool advance(struct pass *pass, const struct layout *layout, int64_t time_ns,
                    int64_t step_ns)
{
    int64_t back_ns =
        layout->order == RECORDS_NEWEST_FIRST ? time_ns - pass->last_ns : pass->last_ns - time_ns;
    if (back_ns < 0 || back_ns >= step_ns) {
        pass->last_ns = time_ns;
    }
    return back_ns >= step_ns;
}

/* Returns how many records that makes sure. */
static int64_t turn(struct pass *pass)
{
    int64_t made_sure = pass->unsure;
    *pass = (struct pass){pass->last_ns, .has_turned = true};
    return made_sure;
}

int64_t second_pass_place(struct feed_pass *feed, struct pass *own, uint32_t symbol,
                          const struct layout *layout, struct read_record *record)
{
    int64_t time_ns = record->tick.time_ns;
    if (layout->order == RECORDS_UNORDERED) {
        return 1;
    }
    bool is_known = join(own, time_ns);
    feed->is_interleaved = join(&feed->pass, time_ns)
                               ? feed->is_interleaved || (is_known && symbol != feed->last_symbol)
                               : layout->interleaved;
    feed->last_symbol = symbol;

    /* Records of an hour have the same time in both passes. */
    bool is_hourly = layout->span.count > 0 && interval_seconds(layout->span) >= record->repeat_s;
    bool steps = is_known && advance(own, layout, time_ns, is_hourly ? 0 : SYMBOL_STEP_NS);
    bool feed_steps = advance(&feed->pass, layout, time_ns, FEED_STEP_NS);
    int64_t change = steps && own->has_turned; /* A third pass: the records are not in order. */
    if (feed->is_interleaved && (steps || feed_steps) && !feed->pass.has_turned) {
        change -= turn(&feed->pass);
    }
    if (steps || feed->pass.has_turned) {
        int64_t made_sure = feed->pass.has_turned ? 0 : own->unsure;
        turn(own);
        feed->pass.unsure -= made_sure;
        change -= made_sure;
    }
    own->unsure += !own->has_turned;
    feed->pass.unsure += !own->has_turned;
    if (own->has_turned != (layout->order == RECORDS_NEWEST_FIRST)) {
        record->tick.time_ns += record->repeat_s * SECOND_NS;
    }
    return change + !own->has_turned;
}
