#include "store/corrections/change.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/bars/days.h"
#include "store/corrections/revise.h"
#include "store/db/internal.h"
#include "store/ticks/whole_day.h"

#define NOT_KEPT "they have expired, or came from a file without --keep-ticks"

static struct id_scope scope_of(const struct trades *trades, const struct trade *trade)
{
    struct numbering numbering = trades_numbering(trades, trade);
    return (struct id_scope){ids_key(trades->symbol), trades_day(trades, trade->stored.time_ns),
                             numbering.kind, numbering.venue};
}

void change_keep_id(const struct trades *trades, struct id_scope scope, int64_t id)
{
    struct sql *sql = &trades->store->sql;
    struct stored_symbol *symbol = catalog_find(&trades->store->catalog, trades->symbol);
    if (id != NO_ID && symbol != NULL && id_days_find(sql, symbol, scope.day).keeps_ids) {
        trade_ids_join(sql, symbol->id, (struct id_range){scope, id, id});
    }
}

/* The day may have been deleted or replaced since the trade was cancelled. */
static void restore_id(struct trades *trades, struct stored_symbol *symbol,
                       const struct trade *trade)
{
    struct sql *sql = &trades->store->sql;
    struct id_scope scope = scope_of(trades, trade);
    bool is_checked = trade->stored.id_status == ID_CHECKED;
    if (is_checked) {
        catalog_set_dedup(&trades->store->catalog, sql, symbol);
    }
    id_days_extend(sql, symbol, (struct id_day){scope.day, is_checked, false, scope.kind});
    if (is_checked) {
        change_keep_id(trades, scope, trade->stored.id);
    }
}

/* It expires with the rest of its day. */
static void restore_tick(struct trades *trades, const struct trade *trade, struct text segment)
{
    struct store *store = trades->store;
    struct time_range day =
        whole_day_times(trades_market(trades), trades_day(trades, trade->stored.time_ns));
    ticks_settle(store, trades->symbol);
    struct blocks blocks = blocks_find(&store->sql, trades->symbol, day);
    bool expires = blocks.count > 0 && blocks.items[0].expires;
    free(blocks.items);
    ticks_append(store, (struct block_source){trades->symbol, NULL, expires, store->now_s},
                 segment);
    record_mark_undone(&store->sql, trade->serial);
}

static int64_t count_twins_before(const struct trades *trades, const struct trade *trade)
{
    int64_t count = 0;
    for (const struct trade *other = trades->items; other < trades->items + trades->count;
         other++) {
        count += other->stored.place < trade->stored.place &&
                 other->stored.time_ns == trade->stored.time_ns &&
                 trade_id_of(other) == trade_id_of(trade) &&
                 trade_values_equal(other->values, trade->values);
    }
    return count;
}

static void add_to_record(struct trades *trades, const struct trade *before,
                          const struct trade *trade, const struct change *change,
                          struct text segment)
{
    struct store *store = trades->store;
    struct shown_trade shown = trades_show(trades, trade);
    struct correction correction = {
        .action = change->action,
        .scope = scope_of(trades, trade),
        .time_ns = shown.time_ns,
        .id = trade_id_of(trade),
        .new_id = change->new_id,
        .stated_ns = change->stated_ns,
        .by_values = trade_id_of(trade) == NO_ID || change->id_is_shared,
        .before = before->values,
        .after = trade->values,
    };
    correction.twins_before = correction.by_values ? count_twins_before(trades, before) : 0;
    char new_id[sizeof shown.id];
    text_show(change->new_id_text, new_id, sizeof new_id);
    record_add(&store->sql, &correction,
               &(struct correction_notes){trades->symbol, text_of(shown.id), text_of(new_id),
                                          text_of(shown.venue), segment, change->source,
                                          store->now_s});
    struct time_range times = {shown.time_ns, shown.time_ns};
    corrected_times_add(&store->corrected, trades->symbol, times);
    store_note_change(store, trades->symbol, times);
}

static void write_change(struct trades *trades, const struct trade *before,
                         const struct trade *trade, const struct change *change,
                         const struct revisions *revisions)
{
    struct store *store = trades->store;
    struct stored_symbol *symbol = catalog_find(&store->catalog, trades->symbol);
    struct buffer segment = {0};
    trades_encode(trades, before, &segment);
    if (symbol != NULL) {
        catalog_note_change(&store->catalog, symbol);
        change_keep_id(trades, scope_of(trades, trade), change->new_id);
        if (change->action == ACTION_RESTORE) {
            restore_id(trades, symbol, trade);
            restore_tick(trades, trade, buffer_text(&segment));
        }
        revisions_write(trades, revisions);
    } else if (change->action == ACTION_RESTORE) { /* The symbol has been deleted. */
        record_mark_undone(&store->sql, trade->serial);
    }
    trades->has_changes |= change->action != ACTION_RESTORE;
    add_to_record(trades, before, trade, change, buffer_text(&segment));
    buffer_release(&segment);
}

bool change_apply(struct trades *trades, struct trade *trade, const struct change *change,
                  struct revisions *out, struct error *err)
{
    struct trade before = *trade;
    trade->is_cancelled = change->action == ACTION_CANCEL;
    trade->values = new_values_apply(change->given, before.values);
    bool ok = revisions_plan(trades, &before, trade, out, err);
    if (ok && !change->is_dry_run) {
        write_change(trades, &before, trade, change, out);
    } else {
        *trade = before;
    }
    return ok;
}

static bool keeps_day(const struct trades *trades, int32_t date)
{
    struct blocks blocks = blocks_find(&trades->store->sql, trades->symbol,
                                       whole_day_times(trades_market(trades), date));
    free(blocks.items);
    return blocks.count > 0;
}

/* Finds the first of the days that has counted the id. */
static bool find_counted(struct sql *sql, const struct stored_symbol *symbol, int64_t id,
                         struct date_range days, int32_t *date)
{
    struct ids found = {0};
    for (*date = days.first; id_days_next(sql, symbol->id, date, days.last); ++*date) {
        struct id_range range = {{ids_key(symbol->name), *date}, id, id};
        trade_ids_find(sql, symbol->name, &(struct ids){&range, 1}, &found, NULL);
        if (found.count > 0) {
            ids_release(&found);
            return true;
        }
    }
    return false;
}

static bool advise_of_reach(const struct trades *trades, struct error *err)
{
    struct date_range kept = blocks_days(&trades->store->sql, trades->symbol, DATE_LAST);
    return kept.first > kept.last ? error_advise(err, "none of its ticks are kept: " NOT_KEPT)
                                  : error_advise(err, "it has kept ticks %s",
                                                 date_format_range(kept.first, kept.last).text);
}

bool change_refuse_unknown(const struct trades *trades, int64_t id, struct text id_text,
                           struct date_range days, struct error *err)
{
    struct sql *sql = &trades->store->sql;
    const struct stored_symbol *symbol = catalog_find(&trades->store->catalog, trades->symbol);
    int32_t date = days.first;
    if (id == NO_ID) {
        error_set(err, ERROR_INPUT, "the trade is unknown: no kept trade of %.*s matches",
                  TEXT_ARGS(trades->symbol));
    } else {
        error_set(err, ERROR_INPUT,
                  "the trade is unknown: no kept trade of %.*s with the id '%s' matches",
                  TEXT_ARGS(trades->symbol), SHOWN(id_text));
    }
    bool is_counted = symbol != NULL && id != NO_ID && find_counted(sql, symbol, id, days, &date);
    bool has_bars = symbol != NULL && days.first == days.last && days_has_bars(sql, symbol, date);
    if ((is_counted || has_bars) && !keeps_day(trades, date)) {
        return error_advise(err, "%s %s, whose ticks are not kept: " NOT_KEPT,
                            is_counted ? "that id was counted on" : "there are bars of",
                            date_format(date).text);
    }
    if (is_counted) {
        return error_advise(err,
                            "that id was counted on %s, but for another venue, time or price, or "
                            "its tick is not kept",
                            date_format(date).text);
    }
    return advise_of_reach(trades, err);
}
