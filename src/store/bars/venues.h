/* Which venue has a symbol's plain name, for sources that keep venues apart. The first to bring the
 * symbol has it, and the others are stored as VENUE:SYMBOL. Any thread, but for the calls with SQL.
 */
#pragma once

#include <pthread.h>

#include "store/bars/catalog.h"
#include "store/store.h"

struct venues {
    pthread_mutex_t mutex;
    struct symbols symbols, names;
    uint32_t *owners; /* By the id in `symbols`: an id in `names`, or SYMBOL_NONE. */
    size_t capacity;
};

void venues_init(struct venues *venues);
void venues_release(struct venues *venues);
void venues_load(struct venues *venues, struct sql *sql);

/* With `decide`, a symbol that has no venue yet gets this one. */
enum venue_standing venues_standing(struct venues *venues, struct text symbol, struct text venue,
                                    bool decide);

/* Copies the venue that has the name, or returns false. */
bool venues_owner(struct venues *venues, struct text symbol, struct full_name *out);

/* Writes a listing's venue, if it has got one. */
void venues_save(struct venues *venues, struct sql *sql, struct listing *listing,
                 struct text symbol);

void venues_forget(struct venues *venues, struct text symbol);
