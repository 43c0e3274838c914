/* One source on its way into the pipeline. Files, connections, HTTP requests and brokers all go
 * through these steps: options, encoding, layout, and then a feed that takes their bytes. A session
 * is for one thread. */
#pragma once

#include "base/transcoder.h"
#include "config/options.h"
#include "format/detect/detect.h"
#include "pipeline/pipeline.h"

/* Applies the preset that `own` names, and then takes the rest from `inherited`. */
MUST_USE bool session_options(struct options *own, const struct options *inherited,
                              struct layout_request *out, struct error *err);

/* The caller releases it. `encoding` may be NULL, and must outlast it. */
struct transcoder session_transcoder(const struct layout_request *request, const char *encoding);

/* As detect_layout(), with what the presets know of venues. */
enum detect_result session_detect(const struct layout_request *request, struct text sample,
                                  enum sample_kind kind, struct detection *out, struct error *err);

/* For a source with no file name: fails, with `way_out`, if its records would have no symbol. */
MUST_USE bool session_check_symbol(const struct detection *detection, const char *way_out,
                                   struct error *err);

/* The caller sets `pipeline`, and of `setup` all that does not follow from the layout. */
struct session {
    struct pipeline *pipeline;
    struct feed_setup setup;
    struct batch notes;                   /* What the source adds after the next chunk's records. */
    const struct feed_setup *chunk_setup; /* For the next chunks, if not the feed's. */

    struct feed *feed; /* NULL until it is queued or started. */
    struct layout layout;
    struct buffer layout_text;
    struct zone *input_zone;
    int64_t offset;           /* Of the next byte in the source. */
    struct buffer unfinished; /* The end of a record that has not ended yet. */
};

/* Takes a place in line before the layout is known; see feed_create(). */
void session_queue(struct session *session, const void *group, uint64_t key);

MUST_USE bool session_start(struct session *session, const struct layout *layout,
                            struct error *err);

/* As feed_take(). The caller fills the chunk, and submits it or gives it back to the feed. */
struct chunk *session_take(struct session *session, enum take_mode mode);
void session_submit(struct session *session, struct chunk *chunk);

/* Keeps the bytes if they end no record, so that a slow sender costs no chunk and no commit. */
bool session_keep_if_unfinished(struct session *session, struct text bytes);

/* Copies bytes into chunks. Any ending but ENDING_NONE says that they are the last. */
void session_push(struct session *session, struct text bytes, enum take_mode mode,
                  enum chunk_ending ending);

/* Drops what is not committed. The session can then be started again. */
void session_close(struct session *session);
