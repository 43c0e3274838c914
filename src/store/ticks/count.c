#include "store/ticks/count.h"

#include <stdlib.h>

static bool holds_all(struct time_range times, struct time_range part)
{
    return time_range_holds(times, part.from_ns) && time_range_holds(times, part.to_ns);
}

static int64_t count_segments(struct sql *sql, struct block_coder *coder, struct text segments,
                              struct time_range times)
{
    struct tick_list ticks = {0};
    int64_t count = 0;
    for (struct segment segment; segment_next(&segments, &segment);) {
        if (holds_all(times, segment.times)) {
            count += segment.count;
        } else if (time_ranges_meet(times, segment.times)) {
            tick_list_clear(&ticks);
            block_decode(sql, coder, segment.bytes, &ticks);
            for (size_t i = 0; i < ticks.count; i++) {
                count += time_range_holds(times, ticks.items[i].time_ns);
            }
        }
    }
    tick_list_release(&ticks);
    return count;
}

int64_t ticks_count(struct sql *sql, const struct tick_log *log, struct text symbol,
                    struct time_range times)
{
    struct block_coder coder = {0};
    struct tick_log own = {0};
    if (log == NULL) {
        tick_log_load(&own, sql, symbol);
    }
    const struct logged_symbol *logged = tick_log_find(log != NULL ? log : &own, symbol);
    int64_t count =
        logged != NULL ? count_segments(sql, &coder, buffer_text(&logged->segments), times) : 0;
    struct blocks blocks = blocks_find(sql, symbol, times);
    for (size_t i = 0; i < blocks.count; i++) {
        const struct block *block = &blocks.items[i];
        count += holds_all(times, block->times)
                     ? block->count
                     : count_segments(sql, &coder, block_read(sql, &coder, block->id), times);
    }
    free(blocks.items);
    tick_log_release(&own);
    block_coder_release(&coder);
    return count;
}
