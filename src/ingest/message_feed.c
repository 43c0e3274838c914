#include "ingest/message_feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "config/hello.h"

static bool start_feed(struct message_feed *message_feed, const struct layout *layout, bool atomic)
{
    message_feed->session.setup.position.bytes = 0;
    message_feed->session.setup.atomic = atomic;
    message_feed->failed = message_feed->failed ||
                           !session_start(&message_feed->session, layout, &message_feed->error);
    return !message_feed->failed;
}

static void note_failure(struct message_feed *message_feed)
{
    if (!message_feed->failed) {
        feed_wait(message_feed->session.feed);
        message_feed->failed = true;
        message_feed->error = feed_summary(message_feed->session.feed)->error;
    }
}

static const struct feed_setup *setup_for(const struct message_feed *message_feed,
                                          struct message_layout *message_layout)
{
    if (message_layout->setup.layout == NULL) {
        message_layout->setup = message_feed->session.setup;
        message_layout->setup.layout = &message_layout->layout;
        message_layout->setup.input_zone = message_layout->input_zone;
        message_layout->setup.source.dedup = message_layout->dedup;
    }
    return &message_layout->setup;
}

/* Without a manner, the chunk will hold only notes. */
static bool take_chunk(struct message_feed *message_feed, struct message_layout *message_layout)
{
    message_feed->session.chunk_setup =
        message_layout == NULL ? NULL : setup_for(message_feed, message_layout);
    message_feed->chunk = session_take(&message_feed->session, TAKE_BUFFER);
    if (message_feed->chunk == NULL) {
        note_failure(message_feed);
    }
    return message_feed->chunk != NULL;
}

static void submit(struct message_feed *message_feed)
{
    message_feed->session.offset =
        0; /* It holds whole records, which need not be of the last one's size. */
    session_submit(&message_feed->session, message_feed->chunk);
    message_feed->chunk = NULL;
}

void message_feed_flush(struct message_feed *message_feed)
{
    static const struct layout no_records = {.format = FORMAT_JSON};
    bool has_notes = message_feed->session.notes.messages.last_sequence != 0;
    if (message_feed->failed || (has_notes && message_feed->session.feed == NULL &&
                                 !start_feed(message_feed, &no_records, false))) {
        return;
    }
    if (message_feed->chunk != NULL || (has_notes && take_chunk(message_feed, NULL))) {
        submit(message_feed);
    }
    if (message_feed->session.feed != NULL && feed_state(message_feed->session.feed).failed) {
        note_failure(message_feed);
    }
}

void message_feed_wait(struct message_feed *message_feed)
{
    message_feed_flush(message_feed);
    batch_release(&message_feed->session.notes);
    if (message_feed->session.feed == NULL) {
        return;
    }
    feed_finish(message_feed->session.feed);
    feed_wait(message_feed->session.feed);
    struct feed_state state = feed_state(message_feed->session.feed);
    if (state.failed) {
        note_failure(message_feed);
    } else {
        message_feed->messages = 0;
    }
    message_feed->session.setup.position = state.position;
    session_close(&message_feed->session);
}

void message_feed_skip(struct message_feed *message_feed, int64_t sequence)
{
    message_feed->session.notes.messages.last_sequence = sequence;
    message_feed->session.notes.messages.mark = message_feed->mark;
}

static void pass_message(struct message_feed *message_feed, int64_t sequence)
{
    struct batch *notes = &message_feed->session.notes;
    message_range_append(&notes->messages,
                         &(struct message_range){sequence, sequence, message_feed->mark.time_ns,
                                                 message_feed->mark});
    message_reader_save(message_feed->message_reader, &notes->layouts);
}

static void append(struct chunk *chunk, struct text bytes)
{
    memcpy(chunk->data + chunk->length, bytes.data, bytes.length);
    chunk->length += bytes.length;
}

/* A message of several chunks gets a feed of its own, which lands in one transaction. */
static void add_large(struct message_feed *message_feed, int64_t sequence,
                      const struct message_records *parcel)
{
    message_feed_wait(message_feed);
    if (!start_feed(message_feed, &parcel->message_layout->layout, true)) {
        return;
    }
    message_feed->messages++;
    message_feed->last_packed = sequence;
    pass_message(message_feed, sequence);
    message_feed->session.chunk_setup = setup_for(message_feed, parcel->message_layout);
    session_push(&message_feed->session, parcel->records, TAKE_BUFFER, ENDING_FILE);
    message_feed_wait(message_feed);
}

/* The store takes a feed's ticks as all trades, or all records of one length. */
static bool suits_feed(const struct message_feed *message_feed, const struct layout *layout)
{
    const struct source *source = &message_feed->session.setup.source;
    return source->has_records == (layout->shape == SHAPE_RECORD) &&
           interval_equal(source->span, layout->span);
}

static bool make_room(struct message_feed *message_feed, struct message_layout *message_layout,
                      size_t bytes)
{
    const struct chunk *chunk = message_feed->chunk;
    if (chunk != NULL && (chunk->setup != &message_layout->setup ||
                          chunk->length + bytes > feed_chunk_bytes(message_feed->session.feed))) {
        submit(message_feed);
    }
    return message_feed->chunk != NULL || take_chunk(message_feed, message_layout);
}

void message_feed_add(struct message_feed *message_feed, int64_t sequence,
                      const struct message_records *parcel)
{
    struct message_layout *message_layout = parcel->message_layout;
    struct text records = parcel->records;
    if (message_layout == NULL) {
        pass_message(message_feed, sequence);
        return;
    }
    if (message_feed->session.feed != NULL && !suits_feed(message_feed, &message_layout->layout)) {
        message_feed_wait(message_feed);
    }
    if (message_feed->failed || (message_feed->session.feed == NULL &&
                                 !start_feed(message_feed, &message_layout->layout, false))) {
        return;
    }
    if (records.length >= feed_chunk_bytes(message_feed->session.feed)) {
        add_large(message_feed, sequence, parcel);
    } else if (make_room(message_feed, message_layout, records.length + 1)) {
        append(message_feed->chunk, records);
        if (format_is_text(message_layout->layout.format) && text_end(records)[-1] != '\n') {
            append(message_feed->chunk, text_of("\n"));
        }
        message_feed->messages++;
        message_feed->last_packed = sequence;
        pass_message(message_feed, sequence);
    }
}

void message_feed_note(struct message_feed *message_feed, const char *reason)
{
    struct reject *reject = rejects_add(&message_feed->session.notes.rejects);
    *reject = (struct reject){.line = message_feed->session.notes.lines};
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
}

void message_feed_reject(struct message_feed *message_feed, int64_t sequence, struct text records,
                         const char *reason)
{
    struct batch *notes = &message_feed->session.notes;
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
    pass_message(message_feed, sequence);
}
