/* The rules that the scheduler's three files share. */
#pragma once

#include <assert.h>

#include "pipeline/scheduler/scheduler.h"

void scheduler_note_change(struct scheduler *scheduler, struct feed_slot *feed);
void scheduler_release_chunk(struct scheduler *scheduler, struct chunk_slot *chunk);
void scheduler_set_backlog(struct scheduler *scheduler, struct feed_slot *feed,
                           struct backlog backlog);

void scheduler_end_feed(struct scheduler *scheduler, struct feed_slot *feed, enum feed_phase phase);

/* Ends a failing feed if no thread works on it any longer. */
void scheduler_reap(struct scheduler *scheduler, struct feed_slot *feed);

/* Whether the feeds of its group that came before it have ended. */
bool scheduler_has_turn(const struct scheduler *scheduler, const struct feed_slot *feed);

/* Whether it must commit before it merges more; and whether that is because of its bars. */
bool scheduler_is_full(const struct scheduler *scheduler, const struct feed_slot *feed);
bool scheduler_is_full_of_bars(const struct scheduler *scheduler, const struct feed_slot *feed);

/* Makes feeds commit at once if their claims block an id check or a job. */
void scheduler_request_flushes(struct scheduler *scheduler);
