/* Finds a message's records and their layout. For one thread.
 *
 * A message that begins with a hello stands alone. The others are read like the lines of one
 * connection: each text format keeps the layout of its first good tick, and a header holds until
 * the next. Those standing layouts are committed with the sequence, so a restart changes nothing.
 */
#pragma once

#include "config/options.h"
#include "format/request.h"
#include "pipeline/pipeline.h"

/* One way of reading. It lasts until decoder_forget(). */
struct manner {
    struct layout layout;
    struct zone *input_zone;
    enum dedup dedup;
    struct feed_setup setup; /* Zeroed, for the caller. */
};

struct parcel {
    struct manner *manner; /* NULL if there are no records. */
    struct text records;   /* Valid while the message is, and until the next call. */
};

struct decoder;

/* `options` must outlast it. `standing` is what decoder_save() gave, or empty; it counts for only
 * its header unless it was made under the `same_options`. */
struct decoder *decoder_create(const struct options *options, const struct request *request,
                               struct text standing, bool same_options);
void decoder_destroy(struct decoder *decoder);

/* After a failure, `out->records` has the lines that cannot be read. */
MUST_USE bool decoder_open(struct decoder *decoder, struct text message, struct parcel *out,
                           struct error *err);

/* Fails for records that no setting could make readable, and that would fail a whole feed. It looks
 * at every line, so it is for messages that are suspected of that. */
MUST_USE bool decoder_check(const struct parcel *parcel, struct error *err);

/* Replaces `out` with the standing layouts, unless they are as at the last call. */
void decoder_save(struct decoder *decoder, struct buffer *out);

/* A full decoder must forget its manners, once no chunk uses them, before its next message. */
bool decoder_is_full(const struct decoder *decoder);
void decoder_forget(struct decoder *decoder);
