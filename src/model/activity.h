/* The sizes of activity bars: tick:N, volume:N and dollar:N. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define ACTIVITIES_MAX 16

enum activity_kind { ACTIVITY_NONE, ACTIVITY_TICK, ACTIVITY_VOLUME, ACTIVITY_DOLLAR };

/* Zeroed is none. */
struct activity {
    enum activity_kind kind;
    uint32_t billionths; /* N is these and the units. */
    uint64_t units;
};

/* Each once. Zeroed is empty. */
struct activities {
    struct activity items[ACTIVITIES_MAX];
    size_t count;
};

struct interval_name {
    char text[40];
};

/* Whether the text begins with the word for a kind, and so can be no other interval. */
bool activity_is_meant(struct text text);

MUST_USE bool activity_parse(struct text text, struct activity *out, struct error *err);

/* N has no needless zeros. */
struct interval_name activity_name(struct activity activity);

static inline bool activity_equal(struct activity a, struct activity b)
{
    return a.kind == b.kind && a.units == b.units && a.billionths == b.billionths;
}

/* False if the list is full. */
bool activities_add(struct activities *list, struct activity activity);
