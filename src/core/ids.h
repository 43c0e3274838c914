/* Sets of trade ids, as ranges by symbol and trading day. Zeroed is empty. Not thread-safe. */
#pragma once

#include "core/text.h"

#define ID_MAX (INT64_MAX - 1)

/* [first, last] */
struct id_range {
    uint64_t symbol; /* ids_key() of its name. */
    int32_t day;
    int64_t first, last;
};

/* Except between ids_add() and ids_settle(), the ranges are in order, and no two touch. */
struct ids {
    struct id_range *items;
    size_t count, capacity;
};

/* Stands for a name, so that sets from different tables of symbols can be compared. */
uint64_t ids_key(struct text symbol);

void ids_add(struct ids *ids, struct id_range range);

/* Sorts and joins the ranges. Returns whether some id had been added twice. */
bool ids_settle(struct ids *ids);

void ids_unite(struct ids *into, const struct ids *other);

/* Returns whether it took any away. */
bool ids_subtract(struct ids *from, const struct ids *other);
bool ids_meet(const struct ids *a, const struct ids *b);

/* The position of the range that holds an id, or SIZE_MAX. */
size_t ids_find(const struct ids *ids, uint64_t symbol, int32_t day, int64_t id);

/* One symbol's ranges, which stay the set's own. */
struct ids ids_of_symbol(const struct ids *ids, uint64_t symbol);

int64_t ids_total(const struct ids *ids);

void ids_release(struct ids *ids);
