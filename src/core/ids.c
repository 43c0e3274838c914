#include "core/ids.h"

#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "core/memory.h"

uint64_t ids_key(struct text symbol)
{
    return XXH3_64bits(symbol.data, symbol.length);
}

static int compare_days(const struct id_range *a, const struct id_range *b)
{
    if (a->symbol != b->symbol) {
        return a->symbol < b->symbol ? -1 : 1;
    }
    return (a->day > b->day) - (a->day < b->day);
}

static int compare_firsts(const void *a, const void *b)
{
    const struct id_range *one = a;
    const struct id_range *other = b;
    int order = compare_days(one, other);
    return order != 0 ? order : (one->first > other->first) - (one->first < other->first);
}

static bool ends_before(const struct id_range *a, const struct id_range *b)
{
    int order = compare_days(a, b);
    return order < 0 || (order == 0 && a->last < b->first);
}

void ids_add(struct ids *ids, struct id_range range)
{
    RESERVE(ids->items, ids->capacity, ids->count + 1);
    ids->items[ids->count++] = range;
}

/* Of ranges that are sorted. Returns whether any overlapped. */
static bool join(struct ids *ids)
{
    bool overlapped = false;
    size_t kept = 0;
    for (size_t i = 1; i < ids->count; i++) {
        struct id_range *last = &ids->items[kept];
        struct id_range next = ids->items[i];
        if (compare_days(last, &next) == 0 && next.first <= last->last + 1) {
            overlapped |= next.first <= last->last;
            last->last = MAX(last->last, next.last);
        } else {
            ids->items[++kept] = next;
        }
    }
    ids->count = MIN(ids->count, kept + 1);
    return overlapped;
}

bool ids_settle(struct ids *ids)
{
    if (ids->count > 1) {
        qsort(ids->items, ids->count, sizeof *ids->items, compare_firsts);
    }
    return join(ids);
}

void ids_unite(struct ids *into, const struct ids *other)
{
    if (other->count == 0) {
        return;
    }
    RESERVE(into->items, into->capacity, into->count + other->count);
    for (size_t own = into->count, theirs = other->count; theirs > 0;) {
        size_t at = own + theirs - 1;
        bool own_is_later =
            own > 0 && compare_firsts(&into->items[own - 1], &other->items[theirs - 1]) > 0;
        into->items[at] = own_is_later ? into->items[--own] : other->items[--theirs];
    }
    into->count += other->count;
    join(into);
}

/* The first range from `at` on that does not end before `range`. */
static size_t search(const struct ids *ids, size_t at, const struct id_range *range)
{
    size_t step = 1;
    while (at + step <= ids->count && ends_before(&ids->items[at + step - 1], range)) {
        at += step;
        step *= 2;
    }
    for (size_t end = MIN(at + step - 1, ids->count); at < end;) {
        size_t middle = at + (end - at) / 2;
        if (ends_before(&ids->items[middle], range)) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    return at;
}

bool ids_meet(const struct ids *a, const struct ids *b)
{
    const struct ids *few = a->count < b->count ? a : b;
    const struct ids *many = few == a ? b : a;
    for (size_t i = 0, at = 0; i < few->count; i++) {
        at = search(many, at, &few->items[i]);
        if (at < many->count && !ends_before(&few->items[i], &many->items[at])) {
            return true;
        }
    }
    return false;
}

bool ids_subtract(struct ids *from, const struct ids *other)
{
    if (!ids_meet(from, other)) {
        return false;
    }
    struct ids left = {0};
    for (size_t i = 0, at = 0; i < from->count; i++) {
        struct id_range rest = from->items[i];
        at = search(other, at, &rest);
        for (size_t cut = at; rest.first <= rest.last && cut < other->count &&
                              !ends_before(&rest, &other->items[cut]);
             cut++) {
            if (rest.first < other->items[cut].first) {
                ids_add(&left, (struct id_range){rest.symbol, rest.day, rest.first,
                                                 other->items[cut].first - 1});
            }
            rest.first = other->items[cut].last + 1;
        }
        if (rest.first <= rest.last) {
            ids_add(&left, rest);
        }
    }
    ids_release(from);
    *from = left;
    return true;
}

size_t ids_find(const struct ids *ids, uint64_t symbol, int32_t day, int64_t id)
{
    struct id_range one = {symbol, day, id, id};
    size_t at = search(ids, 0, &one);
    return at < ids->count && !ends_before(&one, &ids->items[at]) ? at : SIZE_MAX;
}

struct ids ids_of_symbol(const struct ids *ids, uint64_t symbol)
{
    size_t from = search(ids, 0, &(struct id_range){.symbol = symbol, .day = INT32_MIN});
    size_t to = search(ids, from, &(struct id_range){.symbol = symbol, .day = INT32_MAX});
    return (struct ids){from == to ? NULL : ids->items + from, to - from, 0};
}

int64_t ids_total(const struct ids *ids)
{
    int64_t total = 0;
    for (size_t i = 0; i < ids->count; i++) {
        total += ids->items[i].last - ids->items[i].first + 1;
    }
    return total;
}

void ids_release(struct ids *ids)
{
    free(ids->items);
    *ids = (struct ids){0};
}
