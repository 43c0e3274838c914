#include "store/bars/venues.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

void venues_init(struct venues *venues)
{
    *venues = (struct venues){0};
    pthread_mutex_init(&venues->mutex, NULL);
}

void venues_release(struct venues *venues)
{
    symbols_release(&venues->symbols);
    symbols_release(&venues->names);
    free(venues->owners);
    pthread_mutex_destroy(&venues->mutex);
}

void venues_load(struct venues *venues, struct sql *sql)
{
    sqlite3_stmt *row =
        sql_query(sql, "SELECT name, venue FROM store_symbols WHERE venue IS NOT NULL", "");
    while (sql_row(sql, row)) {
        venues_standing(venues, sql_text(row, 0), sql_text(row, 1), true);
    }
}

/* Absent if there is none. */
static struct text find_owner(const struct venues *venues, struct text symbol)
{
    uint32_t id = symbols_find(&venues->symbols, symbol);
    return id == SYMBOL_NONE || venues->owners[id] == SYMBOL_NONE
               ? (struct text){0}
               : symbols_name(&venues->names, venues->owners[id]);
}

enum venue_standing venues_standing(struct venues *venues, struct text symbol, struct text venue,
                                    bool decide)
{
    pthread_mutex_lock(&venues->mutex);
    if (decide && find_owner(venues, symbol).data == NULL) {
        uint32_t id = symbols_intern(&venues->symbols, symbol);
        RESERVE(venues->owners, venues->capacity, venues->symbols.count);
        venues->owners[id] = symbols_intern(&venues->names, venue);
    }
    struct text owner = find_owner(venues, symbol);
    /* Vendors differ in the case of an exchange's name. */
    bool is_same = owner.data != NULL && owner.length == venue.length &&
                   strncasecmp(owner.data, venue.data, venue.length) == 0;
    pthread_mutex_unlock(&venues->mutex);
    return owner.data == NULL ? VENUE_UNDECIDED : is_same ? VENUE_FIRST : VENUE_LATER;
}

bool venues_owner(struct venues *venues, struct text symbol, struct full_name *out)
{
    pthread_mutex_lock(&venues->mutex);
    struct text owner = find_owner(venues, symbol);
    bool found = owner.data != NULL && text_copy(owner, out->text, sizeof out->text);
    pthread_mutex_unlock(&venues->mutex);
    return found;
}

void venues_save(struct venues *venues, struct sql *sql, struct listing *listing,
                 struct text symbol)
{
    struct full_name owner;
    if (!listing->has_venue && venues_owner(venues, symbol, &owner)) {
        sql_run(sql, "UPDATE store_symbols SET venue = ? WHERE id = ?", "si", owner.text,
                listing->id);
        listing->has_venue = true;
    }
}

void venues_forget(struct venues *venues, struct text symbol)
{
    pthread_mutex_lock(&venues->mutex);
    uint32_t id = symbols_find(&venues->symbols, symbol);
    if (id != SYMBOL_NONE) {
        venues->owners[id] = SYMBOL_NONE;
    }
    pthread_mutex_unlock(&venues->mutex);
}
