#include "store/ticks/count.h"

#include "store/ticks/whole_day.h"

int64_t ticks_count(struct sql *sql, const struct tick_log *log, struct text symbol,
                    struct time_range times)
{
    struct block_coder coder = {0};
    struct tick_log own = {0};
    if (log == NULL) {
        tick_log_load(&own, sql, symbol);
    }
    int64_t count =
        kept_view_count(&(struct kept_view){sql, &coder, log != NULL ? log : &own, symbol}, times);
    tick_log_release(&own);
    block_coder_release(&coder);
    return count;
}
