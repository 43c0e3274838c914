/* What the database knows of its sources: positions, fingerprints, times covered, and rejects. */
#pragma once

#include "core/fingerprint.h"
#include "store/delivery.h"
#include "store/sql.h"

#define REJECTS_KEPT 10000

/* A file or stream as it was stored. */
struct known_source {
    struct position position;
    char *name, *options, *layout;
    struct fingerprint fingerprint;
};

/* Zeroed is empty. */
struct known_sources {
    struct known_source *items;
    size_t count, capacity;
};

/* Appends the sources of that kind and key, oldest first. */
void ledger_find(struct sql *sql, enum source_kind kind, uint64_t key, struct known_sources *out);
void known_sources_release(struct known_sources *sources);

/* Appends the layout of the newest file that had this name and these options, if one did. */
void ledger_last_layout(struct sql *sql, const char *name, const char *options, struct buffer *out);

/* Adds the names of the symbols that a file fed. */
void ledger_symbols(struct sql *sql, int64_t source_id, struct symbols *out);

/* Starts `to` as `from`, and gives a new file or stream its row. */
void ledger_begin(struct sql *sql, struct delivery *delivery);

/* The highest id of a source, or 0. */
int64_t ledger_last_id(struct sql *sql);

void ledger_trim_rejects(struct sql *sql);

/* Moves the source's position past the batch, and keeps the batch's rejects. */
void ledger_advance(struct sql *sql, struct delivery *delivery, int64_t now_s);

void ledger_forget(struct sql *sql, int64_t source_id);
