#include "ingest/message_feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "config/hello.h"

static bool start_feed(struct packer *packer, const struct layout *layout, bool atomic)
{
    packer->session.setup.position.bytes = 0;
    packer->session.setup.atomic = atomic;
    packer->failed = packer->failed || !session_start(&packer->session, layout, &packer->error);
    return !packer->failed;
}

static void note_failure(struct packer *packer)
{
    if (!packer->failed) {
        feed_wait(packer->session.feed);
        packer->failed = true;
        packer->error = feed_summary(packer->session.feed)->error;
    }
}

static const struct feed_setup *setup_for(const struct packer *packer, struct manner *manner)
{
    if (manner->setup.layout == NULL) {
        manner->setup = packer->session.setup;
        manner->setup.layout = &manner->layout;
        manner->setup.input_zone = manner->input_zone;
        manner->setup.source.dedup = manner->dedup;
    }
    return &manner->setup;
}

/* Without a manner, the chunk will hold only notes. */
static bool take_chunk(struct packer *packer, struct manner *manner)
{
    packer->session.chunk_setup = manner == NULL ? NULL : setup_for(packer, manner);
    packer->chunk = session_take(&packer->session, TAKE_BUFFER);
    if (packer->chunk == NULL) {
        note_failure(packer);
    }
    return packer->chunk != NULL;
}

static void submit(struct packer *packer)
{
    packer->session.offset =
        0; /* It holds whole records, which need not be of the last one's size. */
    session_submit(&packer->session, packer->chunk);
    packer->chunk = NULL;
}

void packer_flush(struct packer *packer)
{
    static const struct layout no_records = {.format = FORMAT_JSON};
    bool has_notes = packer->session.notes.messages.last_sequence != 0;
    if (packer->failed ||
        (has_notes && packer->session.feed == NULL && !start_feed(packer, &no_records, false))) {
        return;
    }
    if (packer->chunk != NULL || (has_notes && take_chunk(packer, NULL))) {
        submit(packer);
    }
    if (packer->session.feed != NULL && feed_state(packer->session.feed).failed) {
        note_failure(packer);
    }
}

void packer_settle(struct packer *packer)
{
    packer_flush(packer);
    batch_release(&packer->session.notes);
    if (packer->session.feed == NULL) {
        return;
    }
    feed_finish(packer->session.feed);
    feed_wait(packer->session.feed);
    struct feed_state state = feed_state(packer->session.feed);
    if (state.failed) {
        note_failure(packer);
    } else {
        packer->messages = 0;
    }
    packer->session.setup.position = state.position;
    session_close(&packer->session);
}

void packer_skip(struct packer *packer, int64_t sequence)
{
    packer->session.notes.messages.last_sequence = sequence;
    packer->session.notes.messages.mark = packer->mark;
}

static void pass_message(struct packer *packer, int64_t sequence)
{
    struct batch *notes = &packer->session.notes;
    message_range_append(
        &notes->messages,
        &(struct message_range){sequence, sequence, packer->mark.time_ns, packer->mark});
    decoder_save(packer->decoder, &notes->layouts);
}

static void append(struct chunk *chunk, struct text bytes)
{
    memcpy(chunk->data + chunk->length, bytes.data, bytes.length);
    chunk->length += bytes.length;
}

/* A message of several chunks gets a feed of its own, which lands in one transaction. */
static void add_large(struct packer *packer, int64_t sequence, const struct parcel *parcel)
{
    packer_settle(packer);
    if (!start_feed(packer, &parcel->manner->layout, true)) {
        return;
    }
    packer->messages++;
    packer->last_packed = sequence;
    pass_message(packer, sequence);
    packer->session.chunk_setup = setup_for(packer, parcel->manner);
    session_push(&packer->session, parcel->records, TAKE_BUFFER, ENDING_FILE);
    packer_settle(packer);
}

/* The store takes a feed's ticks as all trades, or all records of one length. */
static bool suits_feed(const struct packer *packer, const struct layout *layout)
{
    const struct source *source = &packer->session.setup.source;
    return source->has_records == (layout->shape == SHAPE_RECORD) &&
           interval_equal(source->span, layout->span);
}

static bool make_room(struct packer *packer, struct manner *manner, size_t bytes)
{
    const struct chunk *chunk = packer->chunk;
    if (chunk != NULL && (chunk->setup != &manner->setup ||
                          chunk->length + bytes > feed_chunk_bytes(packer->session.feed))) {
        submit(packer);
    }
    return packer->chunk != NULL || take_chunk(packer, manner);
}

void packer_add(struct packer *packer, int64_t sequence, const struct parcel *parcel)
{
    struct manner *manner = parcel->manner;
    struct text records = parcel->records;
    if (manner == NULL) {
        pass_message(packer, sequence);
        return;
    }
    if (packer->session.feed != NULL && !suits_feed(packer, &manner->layout)) {
        packer_settle(packer);
    }
    if (packer->failed ||
        (packer->session.feed == NULL && !start_feed(packer, &manner->layout, false))) {
        return;
    }
    if (records.length >= feed_chunk_bytes(packer->session.feed)) {
        add_large(packer, sequence, parcel);
    } else if (make_room(packer, manner, records.length + 1)) {
        append(packer->chunk, records);
        if (format_is_text(manner->layout.format) && text_end(records)[-1] != '\n') {
            append(packer->chunk, text_of("\n"));
        }
        packer->messages++;
        packer->last_packed = sequence;
        pass_message(packer, sequence);
    }
}

void packer_remark(struct packer *packer, const char *reason)
{
    struct reject *reject = rejects_add(&packer->session.notes.rejects);
    *reject = (struct reject){.line = packer->session.notes.lines};
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
}

void packer_reject(struct packer *packer, int64_t sequence, struct text records, const char *reason)
{
    struct batch *notes = &packer->session.notes;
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
    pass_message(packer, sequence);
}
