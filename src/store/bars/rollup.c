#include "store/bars/rollup.h"

struct rollup rollup_begin(const struct market *market, struct interval interval)
{
    return (struct rollup){.market = market, .interval = interval};
}

enum rollup_step rollup_add(struct rollup *rollup, const struct bar *bar, struct row *finished)
{
    if (!market_locate(rollup->market, bar->first_ns, &rollup->session)) {
        return ROLLUP_OUTSIDE;
    }
    struct row *open = &rollup->open;
    struct period period = open->period;
    if (open->bar.count == 0 || bar->first_ns >= period.end_s * SECOND_NS) {
        period = market_bar(rollup->market, rollup->interval, &rollup->session, bar->first_ns);
    }
    if (open->bar.count > 0 && period.start_s == open->period.start_s) {
        bar_merge(&open->bar, bar);
        return ROLLUP_GATHERED;
    }
    bool had_one = rollup_end(rollup, finished);
    *open = (struct row){period, *bar};
    return had_one ? ROLLUP_FINISHED : ROLLUP_GATHERED;
}

bool rollup_end(struct rollup *rollup, struct row *finished)
{
    *finished = rollup->open;
    rollup->open.bar.count = 0;
    return finished->bar.count > 0;
}
