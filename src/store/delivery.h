/* A source, and one batch of it as the store takes it. */
#pragma once

#include "core/batch.h"
#include "core/rules.h"
#include "store/notices.h"

enum source_kind {
    SOURCE_FILE,
    SOURCE_STREAM,
    SOURCE_JETSTREAM,
    SOURCE_PIPE, /* These two have no position, and no row in `sources`. */
    SOURCE_CONNECTION,
};

/* How far a source has been committed. */
struct position {
    int64_t source_id; /* 0 before its first commit. */
    int64_t bytes, lines;
    uint64_t record_hash;
    struct counts counts;
    bool finished;
};

/* Its strings and rules belong to whoever opened it. */
struct source {
    enum source_kind kind;
    const char *name;
    uint64_t key;
    const char *options, *layout; /* As text, to be stored. */
    const struct rules *rules;
    bool has_records; /* OHLC records, whose length is `span` where that is known. */
    struct interval span;
    bool add;     /* Count it although it looks like stored data. */
    bool dedup;   /* Every tick must have an id. Without it, only those of deduplicated symbols. */
    bool growing; /* A file that is being followed, whose newest bars will change again. */
    struct share share;
};

struct delivery {
    const struct source *source;
    const struct batch *batch;
    struct position from;
    bool last;

    /* The store fills these in. */
    struct position to;
    struct counts counts;          /* Of the batch, with what was outside the hours. */
    int32_t first_date, last_date; /* Of its bars; first > last if it made none. */
    int64_t last_ns;               /* Of its latest tick, or INT64_MIN. */
    struct notices *notices;       /* The source's, added to. */
    bool all_outside;              /* The whole file was, and so is not remembered. */
};

static inline bool source_is_live(const struct source *source)
{
    return source->kind == SOURCE_STREAM || source->kind == SOURCE_JETSTREAM ||
           source->kind == SOURCE_CONNECTION;
}
