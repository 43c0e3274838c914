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

/* One way of reading. It lasts until message_reader_forget(). */
struct message_layout {
    struct layout layout;
    struct zone *input_zone;
    enum dedup dedup;
    struct feed_setup setup; /* Zeroed, for the caller. */
};

struct message_records {
    struct message_layout *layout; /* NULL if there are no records. */
    struct text records;           /* Valid while the message is, and until the next call. */
};

struct message_reader;

/* `options` must outlast it. `standing` is what message_reader_save() gave, or empty; it counts for
 * only its header unless it was made under the `same_options`. */
struct message_reader *message_reader_create(const struct options *options,
                                             const struct layout_request *request,
                                             struct text saved, bool same_options);
void message_reader_destroy(struct message_reader *reader);

/* After a failure, `out->records` has the lines that cannot be read. */
MUST_USE bool message_reader_open(struct message_reader *reader, struct text message,
                                  struct message_records *out, struct error *err);

/* Fails for records that no setting could make readable, and that would fail a whole feed. It looks
 * at every line, so it is for messages that are suspected of that. */
MUST_USE bool message_reader_check(const struct message_records *message, struct error *err);

/* Replaces `out` with the standing layouts, unless they are as at the last call. */
void message_reader_save(struct message_reader *reader, struct buffer *out);

/* A full decoder must forget its manners, once no chunk uses them, before its next message. */
bool message_reader_is_full(const struct message_reader *reader);
void message_reader_forget(struct message_reader *reader);
