/* Finds the one trade that a user has described, and changes it. */
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "store/corrections/change.h"
#include "store/db/internal.h"
#include "store/ticks/whole_day.h"

/* The trades that match a choice. */
struct matches {
    struct trades trades;
    size_t count;
    struct trade *chosen; /* The nth, or else the first. */
};

static int64_t to_utc_ns(const struct market *market, int64_t local_ns)
{
    return zone_to_utc(market->zone, floor_div(local_ns, SECOND_NS), NULL) * SECOND_NS +
           floor_mod(local_ns, SECOND_NS);
}

static struct time_range times_of(const struct market *market, const struct trade_choice *choice)
{
    struct time_range times = choice->times;
    if (choice->times_are_local) {
        int64_t from_ns = to_utc_ns(market, times.from_ns);
        times = (struct time_range){from_ns, from_ns + (times.to_ns - times.from_ns)};
    }
    struct time_range day = choice->day == ANY_DAY ? times : whole_day_times(market, choice->day);
    return (struct time_range){MAX(times.from_ns, day.from_ns), MIN(times.to_ns, day.to_ns)};
}

static struct date_range days_of(const struct market *market, struct time_range times)
{
    return times.from_ns == INT64_MIN || time_range_is_empty(times)
               ? (struct date_range){DATE_FIRST, DATE_LAST}
               : market_days(market, times);
}

static bool is_venue(struct text name, struct text typed)
{
    return name.length == typed.length && strncasecmp(name.data, typed.data, name.length) == 0;
}

/* A trade also goes by the new ids that corrections have given it. */
static bool has_id(const struct trade *trade, int64_t id, const struct corrections *renamed)
{
    bool has = id == NO_ID || trade_id_of(trade) == id;
    for (size_t i = 0; i < renamed->count; i++) {
        has |= renamed->items[i].id == trade_id_of(trade) &&
               renamed->items[i].time_ns == trade->stored.time_ns;
    }
    return has;
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void fill(struct trades *trades, const struct trade_choice *choice, bool are_cancelled,
                 const struct corrections *renamed)
{
    int64_t *ids = memory_new(renamed->count + 1, sizeof *ids);
    for (size_t i = 0; i <= renamed->count; i++) {
        ids[i] = i < renamed->count ? renamed->items[i].id : choice->id;
    }
    qsort(ids, renamed->count + 1, sizeof *ids, compare_ids);
    struct trade_search search = {times_of(trades_market(trades), choice),
                                  {ids, choice->id == NO_ID ? 0 : renamed->count + 1},
                                  choice->values};
    (are_cancelled ? trades_find_cancelled : trades_find)(trades, &search);
    free(ids);
}

/* Shows the first matches in `out`, unless that is NULL. */
static struct matches find_matches(struct store *store, const struct trade_choice *choice,
                                   bool are_cancelled, struct shown_trade *out)
{
    struct matches found = {{store, choice->symbol}};
    struct trades *trades = &found.trades;
    struct corrections renamed = {0};
    if (choice->id != NO_ID) {
        record_find_by_new_id(&store->sql, choice->symbol, choice->id,
                              (struct date_range){DATE_FIRST, DATE_LAST}, &renamed);
    }
    fill(trades, choice, are_cancelled, &renamed);
    for (size_t i = 0; i < trades->count; i++) {
        struct trade *trade = &trades->items[i];
        if (!has_id(trade, choice->id, &renamed) ||
            (choice->venue.data != NULL &&
             !is_venue(trades_numbering(trades, trade).exchange, choice->venue))) {
            continue;
        }
        if (out != NULL && found.count < MATCHES_SHOWN) {
            out[found.count] = trades_show(trades, trade);
        }
        found.chosen = (int64_t)++found.count == MAX(choice->nth, 1) ? trade : found.chosen;
    }
    free(renamed.items);
    return found;
}

static bool refuse_none(const struct trades *trades, const struct correction_request *request,
                        struct error *err)
{
    struct store *store = trades->store;
    const struct trade_choice *choice = &request->choice;
    if (request->action == ACTION_RESTORE) {
        return error_set(err, ERROR_INPUT,
                         "no cancelled trade of %.*s matches; the view `corrections` lists them",
                         TEXT_ARGS(choice->symbol));
    }
    struct matches cancelled = find_matches(store, choice, true, NULL);
    trades_release(&cancelled.trades);
    if (cancelled.count > 0) {
        return error_set(err, ERROR_INPUT,
                         "that trade of %.*s is already cancelled; `candled cancel --undo` brings "
                         "it back",
                         TEXT_ARGS(choice->symbol));
    }
    struct date_range kept = blocks_days(&store->sql, choice->symbol, DATE_LAST);
    const struct market *market = trades_market(trades);
    return (kept.first <= kept.last ||
            catalog_require(&store->catalog, &store->sql, choice->symbol.data, err) != NULL) &&
           change_refuse_unknown(trades, choice->id, choice->id_text,
                                 days_of(market, times_of(market, choice)), err);
}

static bool refuse_several(const struct matches *found, const struct correction_request *request,
                           struct error *err)
{
    if (found->chosen == NULL && !found->trades.is_incomplete) {
        return error_set(err, ERROR_INPUT, "--nth is more than the number of matches, which is %zu",
                         found->count);
    }
    const char *old = request->action == ACTION_CORRECT ? "old-" : "";
    return error_set(err, ERROR_INPUT,
                     "%s%zu trades of %.*s match: choose one with %s--id, --venue, --day, a finer "
                     "--time, --%sprice or --%ssize",
                     found->trades.is_incomplete ? "at least " : "", found->count,
                     TEXT_ARGS(request->choice.symbol),
                     found->trades.is_incomplete ? "" : "--nth N, or with ", old, old);
}

/* Whether a source that is not deduplicated gave a different trade the same id. */
static bool id_is_shared(const struct trades *trades, const struct trade *trade)
{
    const struct kept_tick *tick = &trade->stored;
    struct trades near = {trades->store, trades->symbol};
    size_t count = 0;
    if (tick->id_status == ID_UNCHECKED) {
        struct time_range times = {tick->time_ns - SAME_TRADE_NS, tick->time_ns + SAME_TRADE_NS};
        trades_find(&near, &(struct trade_search){times, {&tick->id, 1}});
    }
    for (size_t i = 0; i < near.count; i++) {
        count +=
            trades_numbering(&near, &near.items[i]).venue == trades_numbering(trades, trade).venue;
    }
    trades_release(&near);
    return count > 1;
}

static bool change_chosen(struct matches *found, const struct correction_request *request,
                          struct correction_result *out, struct error *err)
{
    struct trades *trades = &found->trades;
    out->trade = trades_show(trades, found->chosen);
    out->after = new_values_apply(request->given, out->trade.values);
    if (request->action == ACTION_CORRECT && trade_values_equal(out->after, out->trade.values)) {
        return true;
    }
    struct change change = {.action = request->action,
                            .given = request->given,
                            .id_is_shared = id_is_shared(trades, found->chosen),
                            .new_id = NO_ID,
                            .new_id_text = text_of(""),
                            .stated_ns = NO_TIME_NS,
                            .source = request->source,
                            .is_dry_run = request->is_dry_run};
    bool ok = change_apply(trades, found->chosen, &change, &out->revisions, err);
    trades_write(trades);
    return ok;
}

static bool run(struct store *store, const struct correction_request *request,
                struct correction_result *out, struct error *err)
{
    struct matches found =
        find_matches(store, &request->choice, request->action == ACTION_RESTORE, out->matches);
    bool is_clear = found.chosen != NULL && !found.trades.is_incomplete &&
                    (found.count == 1 || request->choice.nth > 0);
    out->match_count = found.count;
    bool ok = is_clear ? change_chosen(&found, request, out, err)
              : found.count == 0 && !found.trades.is_incomplete
                  ? refuse_none(&found.trades, request, err)
                  : refuse_several(&found, request, err);
    trades_release(&found.trades);
    return ok;
}

/* A refusal has only moved ticks out of the log, so it is committed too. */
bool store_correct(struct store *store, const struct correction_request *request,
                   struct correction_result *out, struct error *err)
{
    *out = (struct correction_result){0};
    if (!store_begin_writing(store, err)) {
        return false;
    }
    bool ok = (!stop_is_requested(request->stop) || error_set(err, ERROR_INPUT, "stopping")) &&
              run(store, request, out, err);
    return store_end_writing(store, true, err) && ok;
}
