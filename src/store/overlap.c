#include "store/overlap.h"

#include <stdio.h>

#include "core/memory.h"

static struct date_text days_of(const struct listing *listing, struct time_range times)
{
    return date_format_range(market_day(listing->market, times.from_ns, &(struct period){0}),
                             market_day(listing->market, times.to_ns, &(struct period){0}));
}

/* The finest series that records of this length enter says most exactly where two sources meet. */
static struct collision collision_from(const struct arrival *arrival, int64_t span_s)
{
    for (size_t i = 0; i < arrival->listing->series_count; i++) {
        if (interval_seconds(arrival->listing->series[i]->interval) >= span_s) {
            return arrival->collisions[i];
        }
    }
    return collision_begin(INT64_MIN);
}

/* How far a record's time reaches past its start. */
static int64_t reach_ns(int64_t span_s)
{
    return MAX(span_s * SECOND_NS - 1, 0);
}

static bool meet(struct time_range a, int64_t a_span_s, struct time_range b, int64_t b_span_s)
{
    return a.from_ns <= a.to_ns && a.from_ns <= b.to_ns + reach_ns(b_span_s) &&
           b.from_ns <= a.to_ns + reach_ns(a_span_s);
}

static struct time_range shared(struct time_range a, struct time_range b)
{
    return (struct time_range){MAX(a.from_ns, b.from_ns), MIN(a.to_ns, b.to_ns)};
}

static void warn(struct delivery *delivery, const struct arrival *arrival, const char *other,
                 struct time_range times)
{
    notices_add(delivery->notices, NOTICE_OVERLAP, other,
                "%.*s %s overlaps %s; both are counted, so the same trades would count twice: if "
                "they are the same, --replace rebuilds those days from one source",
                TEXT_ARGS(arrival->symbol), days_of(arrival->listing, times).text, other);
}

static bool compare_with_files(struct sql *sql, struct delivery *delivery,
                               const struct arrival *arrival, struct error *err)
{
    const struct source *source = delivery->source;
    int64_t span_s = interval_seconds(source->span);
    struct time_range crossed = collision_from(arrival, span_s).crossed;
    bool explained =
        source->kind == SOURCE_PIPE && delivery->from.lines > 0; /* By its own steps. */
    bool ok = true;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT id, name, span_s, first_ns, last_ns FROM store_spans "
                                  "JOIN store_sources ON id = source WHERE symbol = ?",
                                  "i", arrival->listing->id);
    while (sql_row(sql, row)) {
        int64_t other_span_s = sqlite3_column_int64(row, 2);
        struct time_range other = {sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4)};
        struct collision collision = collision_from(arrival, MAX(span_s, other_span_s));
        bool records = source->has_records || sqlite3_column_type(row, 2) != SQLITE_NULL;
        struct time_range times = records ? collision.merged : collision.crossed;
        explained |= meet(crossed, 0, other, other_span_s);
        if (sqlite3_column_int64(row, 0) == delivery->to.source_id ||
            !meet(times, span_s, other, other_span_s)) {
            continue;
        }
        if (!source->has_records) {
            warn(delivery, arrival, sql_string(row, 1), shared(times, other));
        } else if (ok) {
            ok =
                error_set(err, ERROR_INPUT,
                          "it has OHLC records for %.*s %s, which %s gave already: --replace "
                          "rebuilds those days from this file, and --add counts both",
                          TEXT_ARGS(arrival->symbol),
                          days_of(arrival->listing, shared(times, other)).text, sql_string(row, 1));
        }
    }
    if (!explained && crossed.from_ns <= crossed.to_ns) {
        warn(delivery, arrival, "ticks from a stream, connection or pipe", crossed);
    }
    return ok;
}

bool overlap_check(struct sql *sql, struct delivery *delivery, const struct arrival *arrival,
                   struct error *err)
{
    const struct source *source = delivery->source;
    if (source_is_live(source) || arrival->times.from_ns > arrival->times.to_ns) {
        return true;
    }
    bool collided = false;
    for (size_t i = 0; i < arrival->listing->series_count; i++) {
        collided |= arrival->collisions[i].merged.from_ns <= arrival->collisions[i].merged.to_ns;
    }
    if (collided && !source->add && !arrival->has_ids &&
        !compare_with_files(sql, delivery, arrival, err)) {
        return false;
    }
    if (source->kind == SOURCE_FILE) {
        sql_run(sql,
                "INSERT INTO store_spans VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET "
                "first_ns = min(first_ns, ?3), last_ns = max(last_ns, ?4)",
                "iiii", arrival->listing->id, delivery->to.source_id, arrival->times.from_ns,
                arrival->times.to_ns);
    }
    return true;
}
