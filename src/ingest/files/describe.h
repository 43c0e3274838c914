/* What was assumed in reading a file, in words, for reports and for inspect. */
#pragma once

#include "base/json.h"
#include "ingest/files/open.h"

#define FACTS_MAX 10

struct facts {
    struct fact {
        const char *name;
        char value[512];
    } items[FACTS_MAX];
    size_t count;
};

/* The format and columns, and then the symbol, zone, time unit, span and stamping. */
void describe_file(const struct opened_file *opened, const char *market_zone, struct facts *out);

/* As an object, whose keys have underscores for spaces. */
void describe_json(const struct facts *facts, const char *key, yajl_gen json);

/* As indented lines. */
void describe_text(const struct facts *facts, struct buffer *out);
