/* Folds a symbol's kept ticks again, some days at a time.
 *
 * A range of days is swapped in place. A whole symbol is written as a spare one, which no reader
 * sees, and the transaction of its last days puts that in the old one's place. Days that change
 * meanwhile are folded again. */
#pragma once

#include "store/repair.h"
#include "store/repair/refold.h"

struct rebuild {
    /* The caller gives these. They must outlast it. */
    struct rebuild_request request;
    struct notices *notices;
    const struct stored_symbol *planned; /* As it was stored at first; NULL if it was not. */

    /* rebuild_plan() sets these. */
    struct text name;
    const struct market *market;
    struct intervals intervals;
    bool recounts;   /* Ticks may enter or leave a day, so the trade ids are stored again. */
    int64_t floor_s; /* Earlier bars have expired, so it is not known what their ticks were. */
    struct time_range times; /* Of the old and the new days. */

    bool begun, done;
    struct stored_symbol spare;
    uint32_t *pending; /* From DATE_FIRST: about how many ticks a day has, if it is to be folded. */
    int passes;        /* Over the days, before the current one. */
    struct date_range days; /* Those that `refold` has. */
    struct refold refold;
    bool may_have_replays;
    int64_t replays;    /* Second copies of a trade that were dropped. */
    struct ids orphans; /* Stored ids that may have no kept tick, by their old days. */
    bool has_orphans;   /* They have been looked for. */
};

/* rebuild_check.c */

/* Refuses what cannot be done. The view must be of the transaction in which `planned` was read. */
MUST_USE bool rebuild_plan(struct rebuild *rebuild, struct store *store,
                           const struct kept_view *view, struct repair_preview *preview,
                           struct error *err);

/* Refuses, by name, a day whose kept ticks may not be all that it had. */
MUST_USE bool rebuild_check_days(struct rebuild *rebuild, const struct kept_view *view,
                                 const struct stored_symbol *symbol, struct date_range days,
                                 struct error *err);

/* Refuses a market that would make the running daemon reject the symbol's ticks. */
MUST_USE bool rebuild_check_daemon(const struct rebuild *rebuild, struct store *store,
                                   struct error *err);

/* rebuild_ids.c */

/* Drops all but the first of the kept ticks that have the same time and the same checked id. Only a
 * symbol that had no stored ids can have such. Returns how many it dropped. */
int64_t rebuild_drop_replays(struct store *store, struct text symbol, struct time_range times);

/* The first lists the stored ids that the spare symbol lacks, such as those of cancelled trades,
 * on any connection. The second gives it those that it still lacks. */
void rebuild_find_orphans(struct rebuild *rebuild, struct sql *sql);
void rebuild_adopt_orphans(struct rebuild *rebuild, struct store *store);

/* Gives the symbol's cancels and corrections their new days, and the spare symbol their ids. */
void rebuild_move_corrections(struct rebuild *rebuild, struct store *store);

/* rebuild.c */

/* They alternate until it is `done`. The first runs in a transaction, while the symbol is watched.
 * The second does the reading, on another thread than the writer's. */
MUST_USE bool rebuild_step(struct rebuild *rebuild, struct store *store, struct error *err);
MUST_USE bool rebuild_prepare_step(struct rebuild *rebuild, struct sql *sql, struct error *err);

void rebuild_release(struct rebuild *rebuild);
