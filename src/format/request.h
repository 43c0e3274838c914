/* What the user has said about how to read a source. Detection works out the rest. */
#pragma once

#include "format/layout.h"

struct layout_request {
    struct layout given; /* Roles by position are in `column`, and roles by name in `keys`. */
    int positions;       /* How many columns --columns listed by position. */
    enum dedup dedup;
    bool venues_given; /* So that no preset decides it unasked. */
    bool named;        /* It gave roles by name. */
};

struct layout_request request_default(void);

/* "-,price,size,time" or "price=Last,id=t|a". */
MUST_USE bool request_set_columns(struct layout_request *request, struct text columns,
                                  struct error *err);

/* "COLUMN=a,b", where COLUMN is a name, with alternatives, or a position from 1. */
MUST_USE bool request_add_where(struct layout_request *request, struct text condition,
                                struct error *err);
