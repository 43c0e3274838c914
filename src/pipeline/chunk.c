#include "pipeline/chunk.h"

#include "base/file.h"
#include "base/memory.h"
#include "model/fingerprint.h"
#include "pipeline/pipeline.h"

#define USUAL_LINE_BYTES 1024
#define PIECE_BYTES (8 * BLOCK_BYTES) /* Hashed while it is still in the cache. */

static bool read_before(struct chunk *chunk, int fd, int64_t wanted, struct error *err)
{
    chunk->before = (size_t)MIN(chunk->offset, wanted);
    return file_read_at(fd, chunk->data - chunk->before, chunk->before,
                        chunk->offset - (int64_t)chunk->before, err);
}

static bool read_from_file(struct chunk *chunk, struct error *err)
{
    int fd = chunk->setup->fd;
    bool is_text = format_is_text(chunk->setup->layout->format);
    for (size_t at = 0; at < chunk->length; at += PIECE_BYTES) {
        struct text piece = {chunk->data + at, MIN(chunk->length - at, PIECE_BYTES)};
        int64_t offset = chunk->offset + (int64_t)at;
        if (!file_read_at(fd, chunk->data + at, piece.length, offset, err)) {
            return false;
        }
        fingerprint_add(&chunk->batch.fingerprint, offset, piece, is_text);
    }
    return read_before(chunk, fd, USUAL_LINE_BYTES, err) &&
           (!is_text || memchr(chunk->data - chunk->before, '\n', chunk->before) != NULL ||
            read_before(chunk, fd, LOOK_BACK_BYTES, err));
}

/* Just past the last record that ends in [from, to), or `from` if none does. */
static char *last_end(const struct chunk *chunk, char *from, const char *to)
{
    return from + format_whole_bytes(chunk->setup->layout->format,
                                     chunk->offset + (from - chunk->data), text_between(from, to));
}

/* Returns where the records end in the source, or 0 if none ends in this chunk. */
static int64_t find_records(struct chunk *chunk)
{
    char *limit = chunk->data + chunk->length;
    int64_t skipped = MIN(chunk->setup->position.bytes - chunk->offset, (int64_t)chunk->length);
    char *begin = chunk->data + MAX(skipped, -(int64_t)chunk->before);
    if (begin < chunk->data) {
        begin = last_end(chunk, begin, chunk->data);
    }
    char *end = last_end(chunk, begin, limit);
    int64_t end_bytes = end == begin ? 0 : chunk->offset + (end - chunk->data);
    chunk->cut = (struct text){0};
    if (end < limit && chunk->ending != ENDING_NONE) {
        end_bytes = chunk->offset + (int64_t)chunk->length;
        if (chunk->ending == ENDING_FILE && format_is_text(chunk->setup->layout->format)) {
            *limit = '\n';
            end = limit + 1;
        } else {
            chunk->cut = text_between(end, limit);
        }
    }
    chunk->job.text = text_between(begin, end);
    return end_bytes;
}

void chunk_load(struct chunk *chunk, bool must_read)
{
    batch_clear(&chunk->batch);
    if (must_read && !read_from_file(chunk, &chunk->error)) {
        chunk->failed = true;
        chunk->length = chunk->before = 0;
    } else if (!must_read && chunk->setup->source.kind == SOURCE_FILE) {
        fingerprint_add(&chunk->batch.fingerprint, chunk->offset,
                        (struct text){chunk->data, chunk->length},
                        format_is_text(chunk->setup->layout->format));
    }
    chunk->batch.end_bytes = find_records(chunk);
}

void chunk_carry(struct chunk *chunk, struct buffer *carried)
{
    chunk->before = MIN(carried->length, LOOK_BACK_BYTES);
    char *start = chunk->data - chunk->before;
    char *limit = chunk->data + chunk->length;
    memcpy(start, buffer_string(carried) + carried->length - chunk->before, chunk->before);
    char *rest = last_end(chunk, start, limit);
    buffer_clear(carried);
    buffer_append_text(carried, text_between(limit - MIN(limit - rest, LOOK_BACK_BYTES), limit));
}
