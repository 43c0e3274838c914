#include "cli/client/outbox.h"

#include <stdlib.h>
#include <xxhash.h>
#ifdef HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include "base/memory.h"
#include "format/read/reader.h"

#define PIECE_BYTES 262144

bool outbox_init(struct outbox *out, struct input *input, const struct request *request,
                 struct error *err)
{
    enum sample_kind kind;
    struct outline outline;
    struct text sample = input_sample(input, &kind);
    *out = (struct outbox){.input = input};
    if (!outline_find(request, sample, kind, &out->layout, &outline, err)) {
        return false;
    }
    buffer_append_text(&out->heading, outline.heading);
    if (outline.heading.length > 0 && text_end(outline.heading)[-1] != '\n') {
        buffer_append(&out->heading, "\n", 1);
    }
    out->preamble_bytes = (size_t)(outline.records.data - sample.data);
    struct text first;
    out->first_hash =
        reader_next(&out->layout, &outline.records, &first) ? reader_hash_record(first) : 0;
    return true;
}

void outbox_release(struct outbox *outbox)
{
    buffer_release(&outbox->heading);
    buffer_release(&outbox->records);
    buffer_release(&outbox->unfinished);
}

struct hashing {
    struct input *input;
    XXH3_state_t *state;
    char *piece; /* Of PIECE_BYTES. */
    int64_t bytes;
    char last;
};

static bool hash_up_to(struct hashing *hashing, int64_t end_bytes, struct error *err)
{
    for (enum flow flow = FLOW_MORE; flow == FLOW_MORE && hashing->bytes < end_bytes;) {
        size_t length;
        if (!input_read(hashing->input, hashing->piece,
                        (size_t)MIN(end_bytes - hashing->bytes, PIECE_BYTES), &length, &flow,
                        err)) {
            return false;
        }
        XXH3_64bits_update(hashing->state, hashing->piece, length);
        hashing->bytes += (int64_t)length;
        hashing->last = (char)(length > 0 ? hashing->piece[length - 1] : hashing->last);
    }
    return true;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static bool hash_content(struct hashing *hashing, int64_t prefix_bytes, struct digest *out,
                         struct error *err)
{
    XXH3_64bits_reset(hashing->state);
    if (!hash_up_to(hashing, prefix_bytes, err)) {
        return false;
    }
    out->prefix_hash = XXH3_64bits_digest(hashing->state);
    bool is_within_line = !ends_line(hashing->last);
    if (!hash_up_to(hashing, hashing->bytes + 1, err)) {
        return false;
    }
    out->prefix_cuts_line =
        is_within_line && hashing->bytes > prefix_bytes && !ends_line(hashing->last);
    if (!hash_up_to(hashing, INT64_MAX, err)) {
        return false;
    }
    out->bytes = hashing->bytes;
    out->hash = XXH3_64bits_digest(hashing->state);
    return true;
}

bool outbox_digest(struct outbox *outbox, int64_t prefix_bytes, struct digest *out,
                   struct error *err)
{
    struct hashing hashing = {outbox->input, XXH3_createState(), memory_new(PIECE_BYTES, 1)};
    *out = (struct digest){0};
    bool ok = (hashing.state != NULL || error_set(err, ERROR_RESOURCE, "out of memory")) &&
              hash_content(&hashing, prefix_bytes, out, err) && input_seek(outbox->input, 0, err);
    out->prefix_cuts_line &= outbox->layout.format != FORMAT_F64;
    XXH3_freeState(hashing.state);
    free(hashing.piece);
    return ok;
}

size_t outbox_whole_bytes(const struct outbox *outbox, struct text bytes)
{
    if (outbox->layout.format == FORMAT_F64) {
        return bytes.length - bytes.length % F64_RECORD_BYTES;
    }
    const char *newline = memrchr(bytes.data, '\n', bytes.length);
    return newline == NULL ? 0 : (size_t)(newline + 1 - bytes.data);
}

/* Titles and repeated headers stay behind, since the daemon has not seen those at the top. */
static void keep_records(struct outbox *outbox, struct text rest)
{
    const char *run = rest.data;
    for (struct text line; reader_next(&outbox->layout, &rest, &line);) {
        if (outbox->layout.format == FORMAT_F64 || layout_is_record(&outbox->layout, line)) {
            outbox->total++;
        } else {
            buffer_append_text(&outbox->records, text_between(run, line.data));
            run = rest.data;
        }
    }
    buffer_append_text(&outbox->records, text_between(run, rest.data));
}

bool outbox_fill(struct outbox *outbox, struct error *err)
{
    struct buffer *unfinished = &outbox->unfinished;
    size_t length;
    enum flow flow;
    RESERVE(unfinished->data, unfinished->capacity, unfinished->length + PIECE_BYTES + 1);
    if (!input_read(outbox->input, unfinished->data + unfinished->length, PIECE_BYTES, &length,
                    &flow, err)) {
        return false;
    }
    unfinished->length += length;
    size_t passed = MIN(outbox->preamble_bytes, unfinished->length);
    outbox->preamble_bytes -= passed;
    buffer_consume(unfinished, passed);
    outbox->drained = length < PIECE_BYTES;
    outbox->ended = flow >= FLOW_END;
    if (outbox->ended && outbox->layout.format != FORMAT_F64) {
        buffer_append(unfinished, "\n", 1);
    }
    size_t whole = outbox_whole_bytes(outbox, buffer_text(unfinished));
    keep_records(outbox, (struct text){unfinished->data, whole});
    /* The daemon rejects a line that is too long, and needs only its end to do so. */
    buffer_consume(unfinished,
                   MAX(whole, unfinished->length - MIN(unfinished->length, 2 * LINE_MAX_BYTES)));
    return !outbox->ended || unfinished->length == 0 ||
           error_set(err, ERROR_INPUT, "the last record is shorter than 48 bytes");
}

struct text outbox_waiting(const struct outbox *outbox)
{
    return text_after(buffer_text(&outbox->records), outbox->start);
}

size_t outbox_drop(struct outbox *outbox, int64_t count)
{
    struct text waiting = outbox_waiting(outbox);
    struct text rest = waiting;
    struct text line = {0};
    while (outbox->dropped < count && reader_next(&outbox->layout, &rest, &line)) {
        outbox->dropped++;
    }
    if (line.data != NULL) {
        outbox->dropped_hash = reader_hash_record(line);
    }
    size_t bytes = waiting.length - rest.length;
    outbox->start += bytes;
    if (outbox->start > rest.length) {
        buffer_consume(&outbox->records, outbox->start);
        outbox->start = 0;
    }
    return bytes;
}
