/* Cancels, corrects or restores one trade: its bars, its tick and the record. For the writer's
 * thread, within a transaction. */
#pragma once

#include "store/corrections/trades.h"

struct change {
    enum correction_action action;
    struct new_values given;
    bool id_is_shared; /* With another trade near its time. */
    int64_t new_id;    /* Or NO_ID. */
    struct text new_id_text;
    int64_t stated_ns; /* Or NO_TIME_NS. */
    const char *source;
    bool is_dry_run;
};

/* After a failure it has changed nothing. The kept tick waits for trades_write(), unless it is
 * restored. */
MUST_USE bool change_apply(struct trades *trades, struct trade *trade, const struct change *change,
                           struct revisions *out, struct error *err);

/* Makes a later trade with this id a duplicate, if its day keeps ids. NO_ID is ignored. */
void change_keep_id(const struct trades *trades, struct id_scope scope, int64_t id);

/* Says why no kept trade was found on those days, where it was not cancelled. `id` may be NO_ID.
 * Returns false. */
bool change_refuse_unknown(const struct trades *trades, int64_t id, struct text id_text,
                           struct date_range days, struct error *err);
