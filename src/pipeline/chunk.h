/* A stretch of one source's bytes on its way through the pipeline. Chunks are cut anywhere, and
 * each takes the records that end in it; the bytes before it stand in front, for the first one's
 * start. */
#pragma once

#include "format/layout.h"
#include "kernels/backend.h"
#include "model/batch.h"
#include "pipeline/calendar.h"
#include "pipeline/kept_text.h"
#include "pipeline/scheduler/scheduler.h"

/* Enough of a line to know that it is too long. */
#define LOOK_BACK_BYTES (LINE_MAX_BYTES + 3)
#define HEADROOM_BYTES (LINE_MAX_BYTES + 4096)

enum chunk_ending {
    ENDING_NONE,
    ENDING_FILE, /* A last line needs no newline. */
    ENDING_CUT,  /* A last line without one may have been cut, and is rejected. */
};

struct chunk {
    struct chunk_slot slot; /* First, so that the scheduler's pointer is one to the chunk. */

    /* The source sets these. */
    int64_t offset; /* Of `data` in the source. */
    char *data;     /* NULL where a worker is to read it from the feed's file. */
    size_t length;
    size_t before; /* Bytes in front of `data`: all since the last newline, or LOOK_BACK_BYTES. */
    enum chunk_ending ending;
    enum flush flush;               /* FLUSH_IN_TURN commits it without waiting for more. */
    const struct feed_setup *setup; /* The feed's, or a copy with another layout and zone. */
    struct batch notes; /* What the source itself adds after the records. The pipeline frees it. */

    /* The pipeline's own. */
    struct chunk *next_spare;
    const struct calendar_view *view;
    int64_t now_ns, first_rank;
    size_t line_max_bytes;
    struct scan_job job;
    struct text cut;
    bool scanning, failed;
    struct text venue;  /* Of all its lines, if it is scanned and that matters. */
    bool awaits_venues; /* It must be folded again once its symbols' first venues are decided. */
    struct ids earlier_venues; /* As trade_ids_find() gives them. */
    struct kept_text kept;
    bool repeats_ids;  /* Within itself. */
    bool all_have_ids; /* Of its accepted ticks. */
    bool ids_checked;  /* The batch's ids are those that are new. Folding it again keeps only these.
                        */
    struct error error;
    struct batch batch;
};

/* The size of a buffer for chunks of up to `capacity` bytes, whose data begins at HEADROOM_BYTES.
 */
static inline size_t chunk_buffer_bytes(size_t capacity)
{
    return HEADROOM_BYTES + capacity + 1 + SCAN_SLACK_BYTES;
}

/* Reads and fingerprints the chunk's bytes, and reads what it needs of those before. */
MUST_USE bool chunk_read(struct chunk *chunk, struct error *err);

/* Sets the job's text, and `cut`, to the chunk's records from its feed's position on.
 * Returns where they end in the source, or 0 if none does. */
int64_t chunk_frame(struct chunk *chunk);

/* For a source that reads in order: puts the unfinished record that `carried` holds in front of the
 * chunk's data, and leaves there the one that the data ends with. */
void chunk_carry(struct chunk *chunk, struct buffer *carried);
