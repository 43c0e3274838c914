/* Keeps the stored activity bars in step with the ticks. A transaction notes what it does to each
 * symbol's days, and its end refreshes those days. For the writer's thread, within a transaction.
 */
#pragma once

#include "base/log.h"
#include "store/activity/refresh.h"
#include "store/delivery.h"

struct run;
struct store;

/* The writer's state. It begins zeroed. */
struct activity_changes {
    bool is_used;         /* False only if no symbol has activity bars. */
    bool may_be_pending;  /* False only if no day is pending. */
    bool has_new_series;  /* In this transaction. */
    int64_t recent_ticks; /* Added since the last step of cutting pending days. */
    struct symbols symbols;
    struct changed_symbol {
        bool has_series;
        struct day_change *days;
        size_t count, capacity;
        struct buffer added; /* The segments of its new ticks, as far as there is room. */
    } * items;
    size_t capacity;
    size_t added_bytes;
    struct log_gate log_gate;
};

void activity_changes_load(struct activity_changes *changes, struct sql *sql);
void activity_changes_release(struct activity_changes *changes);

/* Notes a run that is about to be counted. It refuses a file that would not keep its ticks, since
 * its days would lose their activity bars. */
MUST_USE bool activity_admit_run(struct store *store, const struct source *source,
                                 const struct stored_symbol *symbol, const struct run *run,
                                 struct error *err);

/* Notes the kept ticks of the runs, as groups of segments. It only saves reading them again. */
void activity_note_added(struct store *store, struct text groups);

/* Notes any other change to the ticks in `times`, whether kept or only counted. */
void activity_note_edit(struct store *store, struct text name, struct time_range times,
                        int64_t added_count);

/* The first comes before the commit, once the time bars are written. The second follows either
 * outcome. */
void activity_changes_apply(struct store *store);
void activity_changes_clear(struct activity_changes *changes);
