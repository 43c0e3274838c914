/* Which market and intervals the options ask for, symbol by symbol. */
#pragma once

#include "model/market.h"

struct rule {
    char *globs;                /* Separated by commas; NULL takes every symbol. */
    struct market *market;      /* NULL leaves a symbol its stored market, and a new one UTC. */
    struct intervals intervals; /* None leaves a symbol its own, and a new one the default. */
};

/* The last rule takes every symbol. */
struct rules {
    struct rule *items;
    size_t count;
    const struct rules *_Atomic successor; /* Once set, it answers for these. */
};

/* The first rule that takes the symbol. */
const struct rule *rules_match(const struct rules *rules, struct text symbol);

void rules_release(struct rules *rules);
