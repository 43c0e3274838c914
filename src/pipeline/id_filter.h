/* Deduplicates the trades of one chunk. The first fold collects their ids. If some are not new, a
 * second fold keeps only the ticks with new ids. Each worker thread has one. */
#pragma once

#include "format/read/trade_id.h"
#include "pipeline/naming.h"

/* Begins zeroed. */
struct id_filter {
    const struct symbol_naming *naming;
    enum dedup dedup;
    const struct symbols *keys;
    struct symbol_cache *cached;
    size_t count, capacity;

    const struct ids *new_ids;
    struct admitted_range *admitted;
    bool *passed;
};

void id_filter_release(struct id_filter *filter);

/* `keys` is the chunk's symbol table. Call this again whenever that table is cleared. */
void id_filter_begin(struct id_filter *filter, const struct symbol_naming *naming, enum dedup dedup,
                     const struct symbols *keys);

enum id_use { IDS_UNUSED, IDS_USED, IDS_USED_ON_SOME_DAYS };

enum id_use id_filter_use_of(struct id_filter *filter, uint32_t symbol);
bool id_filter_uses_id(struct id_filter *filter, const struct tick *tick);

struct id_scope id_filter_scope(struct id_filter *filter, const struct tick *tick,
                                struct trade_id id);

/* Both append to `out`, which the caller must then sort. All ids of a scan have the kind and venue
 * of `numbering`. */
void id_filter_collect(struct id_filter *filter, const struct tick *tick, struct trade_id id,
                       struct ids *out);
void id_filter_collect_scanned(struct id_filter *filter, const struct partials *partials,
                               struct trade_id numbering, struct ids *out);

/* Whether any day in `new_ids` has ids from several venues, counting `earlier_venues`. */
bool id_filter_mixes_venues(const struct ids *new_ids, const struct ids *earlier_venues);

/* From now on, id_filter_passes() is true once for each of these ids, and for no other. */
void id_filter_admit(struct id_filter *filter, const struct ids *new_ids,
                     const struct ids *earlier_venues);

/* `*has_one_venue` says whether the tick's day has had only one venue so far. Only then can ids
 * order ticks that have equal times. */
bool id_filter_passes(struct id_filter *filter, const struct tick *tick, struct trade_id id,
                      bool *has_one_venue);
