#include "ingest/message_feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "config/hello.h"

static void start_feed(struct packer *packer, const struct layout *layout, bool whole)
{
    struct feed_setup *setup = &packer->setup;
    setup->layout = layout;
    setup->source.has_records = layout->shape == SHAPE_RECORD;
    setup->source.span = layout->span;
    setup->position.bytes = 0;
    setup->atomic = whole;
    packer->feed = feed_create(packer->pipeline, packer, 0);
    feed_start(packer->feed, setup);
}

static void note_failure(struct packer *packer)
{
    if (!packer->failed) {
        feed_wait(packer->feed);
        packer->failed = true;
        packer->error = feed_summary(packer->feed)->error;
    }
}

/* Without a manner, the chunk will hold only notes. */
static bool take_chunk(struct packer *packer, struct manner *manner)
{
    packer->chunk = feed_take(packer->feed, TAKE_BUFFER);
    if (packer->chunk == NULL) {
        note_failure(packer);
        return false;
    }
    if (manner != NULL && manner->setup.layout == NULL) {
        manner->setup = packer->setup;
        manner->setup.layout = &manner->layout;
        manner->setup.input_zone = manner->input_zone;
        manner->setup.source.dedup = manner->dedup;
    }
    packer->chunk->setup = manner != NULL ? &manner->setup : packer->chunk->setup;
    return true;
}

static void submit(struct packer *packer)
{
    packer->chunk->notes = packer->notes;
    packer->notes = (struct batch){0};
    feed_submit(packer->feed, packer->chunk);
    packer->chunk = NULL;
}

void packer_flush(struct packer *packer)
{
    static const struct layout no_records = {.format = FORMAT_JSON};
    bool has_notes = packer->notes.messages.last_sequence != 0;
    if (packer->failed) {
        return;
    }
    if (has_notes && packer->feed == NULL) {
        start_feed(packer, &no_records, false);
    }
    if (packer->chunk != NULL || (has_notes && take_chunk(packer, NULL))) {
        submit(packer);
    }
    if (packer->feed != NULL && feed_state(packer->feed).failed) {
        note_failure(packer);
    }
}

void packer_settle(struct packer *packer)
{
    packer_flush(packer);
    batch_release(&packer->notes);
    if (packer->feed == NULL) {
        return;
    }
    feed_finish(packer->feed);
    feed_wait(packer->feed);
    struct feed_state state = feed_state(packer->feed);
    if (state.failed) {
        note_failure(packer);
    } else {
        packer->messages = 0;
    }
    packer->setup.position = state.position;
    feed_close(packer->feed);
    packer->feed = NULL;
}

void packer_skip(struct packer *packer, int64_t sequence)
{
    packer->notes.messages.last_sequence = sequence;
    packer->notes.messages.mark = packer->mark;
}

static void pass_message(struct packer *packer, int64_t sequence)
{
    struct batch *notes = &packer->notes;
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
    if (packer->failed) {
        return;
    }
    start_feed(packer, &parcel->manner->layout, true);
    packer->messages++;
    packer->last_packed = sequence;
    pass_message(packer, sequence);
    struct buffer carried = {0};
    for (struct text rest = parcel->records;
         rest.length > 0 && take_chunk(packer, parcel->manner);) {
        struct chunk *chunk = packer->chunk;
        chunk->offset = rest.data - parcel->records.data;
        append(chunk, (struct text){rest.data, MIN(rest.length, feed_chunk_bytes(packer->feed))});
        rest = text_after(rest, chunk->length);
        chunk->ending = rest.length == 0 ? ENDING_FILE : ENDING_NONE;
        chunk_carry(chunk, &carried, parcel->manner->layout.format == FORMAT_F64);
        submit(packer);
    }
    buffer_release(&carried);
    packer_settle(packer);
}

/* The store takes a feed's ticks as all trades, or all records of one length. */
static bool suits_feed(const struct packer *packer, const struct layout *layout)
{
    const struct source *source = &packer->setup.source;
    return source->has_records == (layout->shape == SHAPE_RECORD) &&
           interval_equal(source->span, layout->span);
}

static bool make_room(struct packer *packer, struct manner *manner, size_t bytes)
{
    const struct chunk *chunk = packer->chunk;
    if (chunk != NULL && (chunk->setup != &manner->setup ||
                          chunk->length + bytes > feed_chunk_bytes(packer->feed))) {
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
    if (packer->feed != NULL && !suits_feed(packer, &manner->layout)) {
        packer_settle(packer);
    }
    if (packer->failed) {
        return;
    }
    if (packer->feed == NULL) {
        start_feed(packer, &manner->layout, false);
    }
    if (records.length >= feed_chunk_bytes(packer->feed)) {
        add_large(packer, sequence, parcel);
    } else if (make_room(packer, manner, records.length + 1)) {
        append(packer->chunk, records);
        if (manner->layout.format != FORMAT_F64 && text_end(records)[-1] != '\n') {
            append(packer->chunk, text_of("\n"));
        }
        packer->messages++;
        packer->last_packed = sequence;
        pass_message(packer, sequence);
    }
}

void packer_remark(struct packer *packer, const char *reason)
{
    struct reject *reject = rejects_add(&packer->notes.rejects);
    *reject = (struct reject){.line = packer->notes.lines};
    text_show(text_of(reason), reject->reason, sizeof reject->reason);
}

void packer_reject(struct packer *packer, int64_t sequence, struct text records, const char *reason)
{
    struct batch *notes = &packer->notes;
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
