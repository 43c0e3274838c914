#include "ingest/message_feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "config/hello.h"

/* Starts a pipeline feed unless one is running. False once anything has failed. */
static bool ensure_feed(struct message_feed *feed, const struct layout *layout, bool atomic)
{
    if (!feed->failed && feed->session.feed == NULL) {
        feed->session.setup.position.bytes = 0;
        feed->session.setup.atomic = atomic;
        feed->failed = !session_start(&feed->session, layout, &feed->error);
    }
    return !feed->failed;
}

static void note_failure(struct message_feed *feed)
{
    if (!feed->failed) {
        feed_wait(feed->session.feed);
        feed->failed = true;
        feed->error = feed_summary(feed->session.feed)->error;
    }
}

static const struct feed_setup *setup_for(const struct message_feed *feed,
                                          struct message_layout *entry)
{
    if (entry->setup.layout == NULL) {
        entry->setup = feed->session.setup;
        entry->setup.layout = &entry->layout;
        entry->setup.input_zone = entry->input_zone;
        entry->setup.source.dedup = entry->dedup;
    }
    return &entry->setup;
}

/* `entry` is NULL for a chunk that carries only notes and no records. */
static bool take_chunk(struct message_feed *feed, struct message_layout *entry)
{
    feed->session.chunk_setup = entry == NULL ? NULL : setup_for(feed, entry);
    feed->chunk = feed_take(feed->session.feed, TAKE_BUFFER);
    if (feed->chunk == NULL) {
        note_failure(feed);
    }
    return feed->chunk != NULL;
}

static void submit(struct message_feed *feed)
{
    /* Each chunk starts at a record, and its record size may differ from the previous chunk's. */
    feed->session.offset = 0;
    session_submit(&feed->session, feed->chunk);
    feed->chunk = NULL;
}

void message_feed_flush(struct message_feed *feed)
{
    static const struct layout no_records = {.format = FORMAT_JSON};
    bool has_notes = feed->session.notes.messages.last_sequence != 0;
    if (feed->failed || (has_notes && !ensure_feed(feed, &no_records, false))) {
        return;
    }
    if (feed->chunk != NULL || (has_notes && take_chunk(feed, NULL))) {
        submit(feed);
    }
    if (feed->session.feed != NULL && feed_state(feed->session.feed).failed) {
        note_failure(feed);
    }
}

void message_feed_wait(struct message_feed *feed)
{
    message_feed_flush(feed);
    batch_release(&feed->session.notes);
    if (feed->session.feed == NULL) {
        return;
    }
    feed_finish(feed->session.feed);
    struct feed_state state = feed_wait(feed->session.feed);
    if (state.failed) {
        note_failure(feed);
    } else {
        feed->messages = 0;
    }
    feed->session.setup.position = state.position;
    session_close(&feed->session);
}

void message_feed_skip(struct message_feed *feed, int64_t sequence)
{
    feed->session.notes.messages.last_sequence = sequence;
    feed->session.notes.messages.mark = feed->mark;
}

static void advance_sequence(struct message_feed *feed, int64_t sequence)
{
    struct batch *notes = &feed->session.notes;
    message_range_append(&notes->messages, &(struct message_range){sequence, sequence,
                                                                   feed->mark.time_ns, feed->mark});
    message_reader_save(feed->message_reader, &notes->layouts);
}

static void append(struct chunk *chunk, struct text bytes)
{
    memcpy(chunk->data + chunk->length, bytes.data, bytes.length);
    chunk->length += bytes.length;
}

/* A message larger than a chunk gets its own atomic feed, so that it is committed whole. */
static void add_large(struct message_feed *feed, int64_t sequence,
                      const struct message_records *message)
{
    message_feed_wait(feed);
    if (!ensure_feed(feed, &message->layout->layout, true)) {
        return;
    }
    feed->messages++;
    feed->last_packed = sequence;
    advance_sequence(feed, sequence);
    feed->session.chunk_setup = setup_for(feed, message->layout);
    session_push(&feed->session, message->records, TAKE_BUFFER, ENDING_FILE);
    message_feed_wait(feed);
}

/* One feed must hold only trades and quotes, or only OHLC records of one length. */
static bool fits_feed(const struct message_feed *feed, const struct layout *layout)
{
    const struct source *source = &feed->session.setup.source;
    return source->has_records == (layout->shape == SHAPE_RECORD) &&
           interval_equal(source->span, layout->span);
}

static bool make_room(struct message_feed *feed, struct message_layout *entry, size_t bytes)
{
    const struct chunk *chunk = feed->chunk;
    if (chunk != NULL && (feed->session.chunk_setup != &entry->setup ||
                          chunk->length + bytes > feed_chunk_bytes(feed->session.feed))) {
        submit(feed);
    }
    return feed->chunk != NULL || take_chunk(feed, entry);
}

void message_feed_add(struct message_feed *feed, int64_t sequence,
                      const struct message_records *message)
{
    struct message_layout *entry = message->layout;
    struct text records = message->records;
    if (entry == NULL) {
        advance_sequence(feed, sequence);
        return;
    }
    if (feed->session.feed != NULL && !fits_feed(feed, &entry->layout)) {
        message_feed_wait(feed);
    }
    if (!ensure_feed(feed, &entry->layout, false)) {
        return;
    }
    if (records.length >= feed_chunk_bytes(feed->session.feed)) {
        add_large(feed, sequence, message);
    } else if (make_room(feed, entry, records.length + 1)) {
        append(feed->chunk, records);
        if (format_is_text(entry->layout.format) && text_end(records)[-1] != '\n') {
            append(feed->chunk, text_of("\n"));
        }
        feed->messages++;
        feed->last_packed = sequence;
        advance_sequence(feed, sequence);
    }
}

void message_feed_note(struct message_feed *feed, const char *reason)
{
    struct reject *reject = rejects_add(&feed->session.notes.rejects);
    *reject = (struct reject){.line = feed->session.notes.lines};
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
}

void message_feed_reject(struct message_feed *feed, int64_t sequence, struct text records,
                         const char *reason)
{
    struct batch *notes = &feed->session.notes;
    struct reject *reject = rejects_add(&notes->rejects);
    char said[sizeof(struct error){0}.text];
    bool has_secret = hello_may_hold_secret(records);
    snprintf(said, sizeof said, "message %" PRId64 ": %s", sequence,
             has_secret ? "a hello must be the first line" : reason);
    reject->line = notes->lines + 1;
    text_show(text_of(said), reject->reason, sizeof reject->reason);
    text_show(has_secret ? text_of(HELLO_WORD " ...") : records, reject->text, sizeof reject->text);
    for (struct text line; text_line(&records, &line); notes->lines++) {
        notes->counts.of[VERDICT_REJECTED] += line.length > 0;
    }
    advance_sequence(feed, sequence);
}
