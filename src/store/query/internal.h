/* What the kinds of query share. */
#pragma once

#include "store/bars/catalog.h"
#include "store/query.h"

struct query {
    struct sql sql;
    struct catalog catalog;
    const struct stored_symbol *symbol;
    struct market *assumed_market; /* Of a symbol that has ticks and no bars. */
};
