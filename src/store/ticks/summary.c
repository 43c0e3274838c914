#include "store/ticks/summary.h"

#include "base/memory.h"
#include "store/db/internal.h"

static struct tick_totals sum_blocks(struct sql *sql, int64_t expires)
{
    return (struct tick_totals){
        sql_scalar(sql, 0, "SELECT count FROM store_tick_totals WHERE expires = ?", "i", expires),
        sql_scalar(sql, 0, "SELECT bytes FROM store_tick_totals WHERE expires = ?", "i", expires),
        {(int32_t)sql_scalar(
             sql, INT32_MAX,
             "SELECT day FROM store_tick_days WHERE expires = ? ORDER BY day LIMIT 1", "i",
             expires),
         (int32_t)sql_scalar(
             sql, INT32_MIN,
             "SELECT day FROM store_tick_days WHERE expires = ? ORDER BY day DESC LIMIT 1", "i",
             expires)}};
}

static int32_t day_of(struct market_finder markets, struct text symbol, int64_t time_ns)
{
    return market_day(markets.find(markets.context, symbol), time_ns, &(struct period){0});
}

/* Only the markets of the earliest and the latest tick are looked up, since there may be thousands
 * of symbols. */
static void add_log(struct sql *sql, struct market_finder markets, struct tick_totals *live)
{
    struct tick_log log = {0};
    struct time_range times = NO_TIMES;
    uint32_t earliest = 0, latest = 0;
    tick_log_load(&log, sql, (struct text){0});
    for (uint32_t id = 0; id < log.symbols.count; id++) {
        struct block logged = block_describe(buffer_text(&log.items[id].segments));
        earliest = logged.times.from_ns < times.from_ns ? id : earliest;
        latest = logged.times.to_ns > times.to_ns ? id : latest;
        time_range_widen(&times, logged.times.from_ns, logged.times.to_ns);
        live->count += logged.count;
    }
    live->bytes += (int64_t)log.bytes;
    if (!time_range_is_empty(times)) {
        int32_t first = day_of(markets, symbols_name(&log.symbols, earliest), times.from_ns);
        int32_t last = day_of(markets, symbols_name(&log.symbols, latest), times.to_ns);
        live->days = (struct date_range){MIN(live->days.first, MIN(first, last)),
                                         MAX(live->days.last, MAX(first, last))};
    }
    tick_log_release(&log);
}

struct tick_summary tick_summary_read(struct sql *sql, struct market_finder markets)
{
    sql_begin(sql);
    struct tick_summary summary = {sum_blocks(sql, true), sum_blocks(sql, false)};
    add_log(sql, markets, &summary.live);
    return summary;
}

struct daemon_view {
    struct store *store;
    const struct rules *rules;
};

static const struct market *find_in_store(void *context, struct text symbol)
{
    const struct daemon_view *view = context;
    return store_market_of(view->store, view->rules, symbol);
}

bool store_summarise_ticks(struct store *store, const struct rules *rules, struct tick_summary *out,
                           struct error *err)
{
    *out = tick_summary_read(
        store_begin_reading(store),
        (struct market_finder){find_in_store, &(struct daemon_view){store, rules}});
    return store_end_reading(store, err);
}
