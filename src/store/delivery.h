/* A source, and one batch of it as the store takes it. */
#pragma once

#include "base/stop.h"
#include "model/batch.h"
#include "model/notices.h"
#include "model/rules.h"
#include "model/time_range.h"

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
    int64_t pipe_id; /* A pipe's key in temp.pipe_spans; 0 before its first commit. */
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
    bool add; /* Count it although it looks like stored data. */
    enum dedup dedup;
    bool growing; /* A file that is being followed, whose newest bars will change again. */
    struct stream_subject share;

    int64_t max_symbols;              /* Its own limit, beside the store's; 0 for none. */
    const struct rules *daemon_rules; /* Of an import: the markets that it should not contradict. */
    bool daemon_is_running;
    int64_t replacements;    /* store_replacements() when an import began. */
    const struct stop *stop; /* If it is requested, nothing more is committed. May be NULL. */
};

/* One accepted tick of a batch, read again from its text. */
struct single_tick {
    struct text symbol;
    struct bar bar;
    struct ids id; /* Its own, or none. */
    int64_t line;
    struct text text;
};

/* False ends the reading. */
struct tick_sink {
    bool (*take)(void *context, const struct single_tick *tick);
    void *context;
};

struct delivery {
    const struct source *source;
    const struct batch *batch;
    struct position from;
    bool last;

    /* Gives the batch's ticks of those symbols in order, so that one that cannot be stored is
     * rejected alone. It is NULL for a source that is refused whole instead. */
    void (*read_again)(void *context, const struct symbols *wanted, struct tick_sink sink);
    void *context;

    /* The store fills these in. The caller frees the items of `rejects`. */
    struct position to;
    struct counts counts;          /* Of the batch, with what was outside the hours. */
    int32_t first_date, last_date; /* Of its bars; first > last if it made none. */
    struct time_range times;       /* Of its ticks. */
    struct rejects rejects;        /* The batch's, with those that the store added. */
    struct notices *notices;       /* The source's, added to. */
    bool all_outside;              /* The whole file was, and so is not remembered. */
};

static inline bool source_is_live(const struct source *source)
{
    return source->kind == SOURCE_STREAM || source->kind == SOURCE_JETSTREAM ||
           source->kind == SOURCE_CONNECTION;
}
