/* What the database knows of its sources: positions, fingerprints, times covered, and rejects. */
#pragma once

#include "model/fingerprint.h"
#include "store/db/sql.h"
#include "store/delivery.h"
#include "store/known.h"

#define REJECTS_KEPT 10000
#define MESSAGE_RANGE_COLUMNS                                                                      \
    "first_sequence, last_sequence, first_ns, created_ns, seen_ns, mark_sequence, mark_ns"

/* From a row of store_sequences that has MESSAGE_RANGE_COLUMNS at `column`. */
struct message_range positions_read_messages(sqlite3_stmt *row, int column);

/* Appends the sources of that kind and key, oldest first. */
void positions_find(struct sql *sql, enum source_kind kind, uint64_t key,
                    struct known_sources *out);

/* Starts `to` as `from`, and gives a new file or stream its row. */
void positions_begin(struct sql *sql, struct delivery *delivery);

/* The highest id of a source, or 0. */
int64_t positions_last_id(struct sql *sql);

void positions_trim_rejects(struct sql *sql);

/* Moves the source's position past the batch, and keeps the batch's rejects. */
void positions_advance(struct sql *sql, struct delivery *delivery, int64_t now_s);

/* Appends the files that have that file's key and first lines, itself too, oldest first. */
void positions_find_alike(struct sql *sql, int64_t source_id, struct known_sources *out);

void positions_forget(struct sql *sql, int64_t source_id);
