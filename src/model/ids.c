#include "model/ids.h"

#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/memory.h"

struct text id_kind_name(enum id_kind kind)
{
    return kind == ID_KIND_UNKNOWN ? text_of("")
                                   : text_word(ID_KIND_NAMES, (int)kind - ID_KIND_TRADE);
}

enum id_kind id_kind_parse(struct text name)
{
    return (enum id_kind)(text_choice(name, ID_KIND_NAMES) + ID_KIND_TRADE);
}

int64_t id_of_text(struct text text)
{
    int64_t hash = (int64_t)(XXH3_64bits(text.data, text.length) >> 1);
    return MAX(-1 - hash, ID_MIN);
}

uint64_t ids_key(struct text symbol)
{
    return XXH3_64bits(symbol.data, symbol.length);
}

int id_scope_compare(const struct id_scope *a, const struct id_scope *b)
{
    return a->symbol != b->symbol ? ORDER(a->symbol, b->symbol)
           : a->day != b->day     ? ORDER(a->day, b->day)
           : a->venue != b->venue ? ORDER(a->venue, b->venue)
                                  : ORDER(a->kind, b->kind);
}

static int compare_firsts(const void *a, const void *b)
{
    const struct id_range *one = a;
    const struct id_range *other = b;
    int order = id_scope_compare(&one->scope, &other->scope);
    return order != 0 ? order : ORDER(one->first, other->first);
}

static bool ends_before(const struct id_range *a, const struct id_range *b)
{
    int order = id_scope_compare(&a->scope, &b->scope);
    return order < 0 || (order == 0 && a->last < b->first);
}

void ids_add(struct ids *ids, struct id_range range)
{
    RESERVE(ids->items, ids->capacity, ids->count + 1);
    ids->items[ids->count++] = range;
}

/* Joins sorted ranges that touch. Returns whether any overlapped. */
static bool join(struct ids *ids)
{
    bool overlapped = false;
    size_t kept = 0;
    for (size_t i = 1; i < ids->count; i++) {
        struct id_range *last = &ids->items[kept];
        struct id_range next = ids->items[i];
        if (id_scope_compare(&last->scope, &next.scope) == 0 && next.first <= last->last + 1) {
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
                ids_add(&left,
                        (struct id_range){rest.scope, rest.first, other->items[cut].first - 1});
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

size_t ids_find(const struct ids *ids, struct id_scope scope, int64_t id)
{
    struct id_range one = {scope, id, id};
    size_t at = search(ids, 0, &one);
    return at < ids->count && !ends_before(&one, &ids->items[at]) ? at : SIZE_MAX;
}

/* The ranges of the days in [first_day, end_day). */
static struct ids slice(const struct ids *ids, uint64_t symbol, int32_t first_day, int32_t end_day)
{
    size_t from = search(ids, 0, &(struct id_range){{symbol, first_day}, ID_MIN});
    size_t to = search(ids, from, &(struct id_range){{symbol, end_day}, ID_MIN});
    return (struct ids){from == to ? NULL : ids->items + from, to - from, 0};
}

struct ids ids_of_symbol(const struct ids *ids, uint64_t symbol)
{
    return slice(ids, symbol, INT32_MIN, INT32_MAX);
}

struct ids ids_of_day(const struct ids *ids, uint64_t symbol, int32_t day)
{
    return slice(ids, symbol, day, day + 1);
}

static bool are_numbered_alike(const struct id_scope *a, const struct id_scope *b)
{
    return a->kind == b->kind && (a->venue == 0) == (b->venue == 0);
}

bool ids_may_meet(const struct ids *a, const struct ids *b)
{
    for (size_t at = 0; at < a->count;) {
        const struct id_scope *scope = &a->items[at].scope;
        struct ids others = ids_of_day(b, scope->symbol, scope->day);
        at += ids_of_day(a, scope->symbol, scope->day).count;
        if (others.count > 0 &&
            !(are_numbered_alike(scope, &others.items[others.count - 1].scope) &&
              are_numbered_alike(&a->items[at - 1].scope, &others.items[0].scope))) {
            return true;
        }
    }
    return ids_meet(a, b);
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
