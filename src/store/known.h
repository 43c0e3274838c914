/* What has been committed of sources and trade ids. For any thread but the loop's, since they wait
 * for the disk. */
#pragma once

#include "model/fingerprint.h"
#include "store/store.h"

/* A source as it was stored. */
struct known_source {
    struct position position;
    char *name, *options, *layout;
    struct fingerprint fingerprint; /* Of a file. */
    char *subject;                  /* These two are of a JetStream source. */
    struct message_range messages;
};

/* Zeroed is empty. */
struct known_sources {
    struct known_source *items;
    size_t count, capacity;
};

/* Appends the files or named streams of that key, oldest first. */
MUST_USE bool store_find_sources(struct store *store, enum source_kind kind, uint64_t key,
                                 struct known_sources *out, struct error *err);

/* Appends those that have read a JetStream stream of that name, the furthest first. */
MUST_USE bool store_find_jetstream_sources(struct store *store, const char *stream,
                                           struct known_sources *out, struct error *err);

void known_sources_release(struct known_sources *sources);

/* Appends the layout of the newest file that had this name and these options, if one did. */
MUST_USE bool store_find_last_layout(struct store *store, const char *name, const char *options,
                                     struct buffer *out, struct error *err);

/* What a file gave. Zeroed is empty; the caller releases the symbols. */
struct file_contents {
    struct symbols symbols;
    int32_t first_date, last_date; /* If there are any. */
};

MUST_USE bool store_read_contents(struct store *store, int64_t source_id, struct file_contents *out,
                                  struct error *err);

/* What has become of a file's days. Zeroed, they are as it left them. */
struct file_history {
    bool half_replaced; /* Its own --replace was cut short. */
    bool replaced;
    struct buffer losses; /* A line for each symbol and cause. The caller releases it. */
};

MUST_USE bool store_read_history(struct store *store, int64_t source_id, struct file_history *out,
                                 struct error *err);

/* Adds to `found` the stored ranges that meet the batch's ids, each under the scope that it has
 * there. For the days on which the batch has venues, it adds to `venues` a range of the id 0 for
 * each stored venue. It settles both. */
MUST_USE bool store_find_ids(struct store *store, const struct batch *batch, struct ids *found,
                             struct ids *venues, struct error *err);

/* Whether a symbol keeps ids on a day; true if that cannot be read. */
bool store_day_keeps_ids(struct store *store, struct text symbol, int32_t date);
