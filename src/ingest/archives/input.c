#include "ingest/archives/input.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/transcoder.h"
#include "format/read/csv.h"

#define PIECE_BYTES 65536
#define PATIENCE_NS SECOND_NS

struct input {
    struct input_spec spec;
    int64_t file_bytes;
    struct unpacker *unpacker;
    struct transcoder *transcoder;
    struct buffer decoded; /* Not yet given out. */
    bool compressed;
    int64_t hole_bytes; /* Zeros before the content. */
    atomic_llong progress;

    bool returns_end_lines;   /* As on old Macs. */
    struct csv_joiner joiner; /* In use if it has a delimiter. */

    char *sample;
    size_t sample_bytes, sample_given;
    enum flow flow; /* After the bytes read so far. */
    enum sample_kind sample_kind;
};

static bool read_decoded(struct input *input, char *data, size_t capacity, size_t *length,
                         struct error *err)
{
    bool waiting = false;
    while (input->decoded.length == 0 && input->flow <= FLOW_IDLE && !waiting) {
        char piece[PIECE_BYTES];
        bool direct = input->transcoder == NULL;
        if (!unpacker_read(input->unpacker, direct ? data : piece, direct ? capacity : sizeof piece,
                           length, &input->flow, err)) {
            return false;
        }
        input->progress = unpacker_progress(input->unpacker);
        if (direct) {
            return true;
        }
        waiting = input->flow == FLOW_IDLE || input->flow == FLOW_STOPPED;
        if (!waiting && !transcoder_convert(input->transcoder, (struct text){piece, *length},
                                            &input->decoded, err)) {
            return false;
        }
    }
    *length = MIN(capacity, input->decoded.length);
    memcpy(data, buffer_string(&input->decoded), *length);
    buffer_consume(&input->decoded, *length);
    return true;
}

static void tidy_lines(struct input *input, char *data, size_t length)
{
    for (size_t i = 0; input->returns_end_lines && i < length; i++) {
        data[i] = (char)(data[i] == '\r' ? '\n' : data[i]);
    }
    if (input->joiner.delimiter != '\0') {
        csv_join_lines(&input->joiner, data, length);
    }
}

static bool is_drained(const struct input *input)
{
    return input->flow >= FLOW_END && input->decoded.length == 0;
}

/* Adds to the `*length` bytes that `data` has. */
static bool fill(struct input *input, char *data, size_t capacity, size_t *length,
                 struct error *err)
{
    int64_t since_ns = clock_steady_ns();
    while (*length < capacity && !is_drained(input)) {
        size_t got;
        if (!read_decoded(input, data + *length, capacity - *length, &got, err)) {
            return false;
        }
        tidy_lines(input, data + *length, got);
        since_ns = *length == 0 ? clock_steady_ns() : since_ns;
        *length += got;
        if (input->file_bytes < 0 && !input->compressed && *length > 0 &&
            clock_steady_ns() - since_ns > PATIENCE_NS) {
            break;
        }
    }
    return true;
}

/* When a file is truncated under a writer that does not append, the writer goes on at its old
 * place, and all before it reads as zeros. The first MARK_BYTES of them have been read. */
static bool pass_hole(struct input *input, struct error *err)
{
    char piece[PIECE_BYTES];
    input->hole_bytes = MARK_BYTES;
    if (!input->compressed) {
        off_t data = lseek(input->spec.fd, MARK_BYTES, SEEK_DATA);
        input->hole_bytes = MAX(data, MARK_BYTES);
        unpacker_seek(input->unpacker, input->hole_bytes);
    }
    while (input->decoded.length == 0 && input->flow == FLOW_MORE) {
        struct text rest = {piece, 0};
        if (!unpacker_read(input->unpacker, piece, sizeof piece, &rest.length, &input->flow, err)) {
            return false;
        }
        for (; rest.length > 0 && rest.data[0] == '\0'; input->hole_bytes++) {
            rest = text_after(rest, 1);
        }
        buffer_append_text(&input->decoded, rest);
    }
    return true;
}

static bool open_content(struct input *input, struct error *err)
{
    const struct input_spec *spec = &input->spec;
    unpacker_destroy(input->unpacker);
    transcoder_destroy(input->transcoder);
    input->transcoder = NULL;
    buffer_clear(&input->decoded);
    input->flow = FLOW_MORE;
    input->joiner = (struct csv_joiner){.delimiter = input->joiner.delimiter};
    if (!unpacker_create(spec->fd, spec->member, input->file_bytes, spec->stop, &input->unpacker,
                         err)) {
        return false;
    }
    input->compressed = unpacker_is_compressed(input->unpacker);
    char start[MARK_BYTES];
    size_t length = 0;
    for (size_t got; length < sizeof start && input->flow <= FLOW_IDLE; length += got) {
        if (!unpacker_read(input->unpacker, start + length, sizeof start - length, &got,
                           &input->flow, err)) {
            return false;
        }
    }
    struct text first = {start, length};
    bool is_text = spec->request->given.format != FORMAT_F64;
    const char *encoding = is_text ? transcoder_choose(first, spec->encoding) : NULL;
    if (spec->visible_bytes > 0 && is_text && encoding == NULL &&
        text_equal(first, (struct text){(char[MARK_BYTES]){0}, MARK_BYTES})) {
        return pass_hole(input, err);
    }
    if (encoding == NULL) {
        buffer_append_text(&input->decoded, first);
        return true;
    }
    return transcoder_create(encoding, &input->transcoder, err) &&
           transcoder_convert(input->transcoder, first, &input->decoded, err);
}

/* A pipe that pauses is sampled as far as it has come, once that shows a record. */
static bool shows_a_record(const struct input *input)
{
    struct layout layout;
    struct outline outline;
    return outline_find(input->spec.request, (struct text){input->sample, input->sample_bytes},
                        SAMPLE_FILE_START, &layout, &outline, &(struct error){0}) &&
           outline.records.length > 0 &&
           (layout.format == FORMAT_F64 || text_end(outline.records)[-1] == '\n');
}

/* Breaks within quotes are joined only if that mends every line of the sample. Otherwise a stray
 * quote would swallow the good records after it. */
static bool needs_joining(struct text sample, char delimiter, bool whole)
{
    char *copy = memory_string(sample.data, sample.length);
    struct csv_row *row = memory_new(1, sizeof *row);
    bool mends =
        csv_join_lines(&(struct csv_joiner){.delimiter = delimiter}, copy, sample.length) > 0;
    struct text rest = {copy, sample.length};
    for (struct text line; mends && text_line(&rest, &line) && (whole || rest.length > 0);) {
        mends = line.length <= LINE_MAX_BYTES && csv_split(line, delimiter, row) == CSV_OK;
    }
    free(row);
    free(copy);
    return mends;
}

static void choose_tidying(struct input *input)
{
    struct text sample = {input->sample, input->sample_bytes};
    struct layout layout;
    struct outline outline;
    if (input->spec.request->given.format == FORMAT_F64) {
        return;
    }
    const char *first_return = memchr(sample.data, '\r', sample.length);
    input->returns_end_lines = first_return != NULL && first_return + 1 < text_end(sample) &&
                               memchr(sample.data, '\n', sample.length) == NULL;
    tidy_lines(input, input->sample, sample.length);
    if (memchr(sample.data, '"', sample.length) != NULL &&
        outline_find(input->spec.request, sample, input->sample_kind, &layout, &outline,
                     &(struct error){0}) &&
        layout.format == FORMAT_CSV &&
        needs_joining(sample, (char)layout.delimiter, input->sample_kind == SAMPLE_WHOLE_FILE)) {
        input->joiner.delimiter = (char)layout.delimiter;
        tidy_lines(input, input->sample, sample.length);
    }
}

bool input_create(const struct input_spec *spec, struct input **out, struct error *err)
{
    struct input *input = memory_new(1, sizeof *input);
    input->spec = *spec;
    input->file_bytes = spec->visible_bytes > 0 ? spec->visible_bytes : unpack_file_bytes(spec->fd);
    input->sample = memory_new(SAMPLE_BYTES, 1);
    bool ok = open_content(input, err);
    for (bool enough = false; ok && !enough;) {
        ok = fill(input, input->sample, SAMPLE_BYTES, &input->sample_bytes, err);
        enough = input->sample_bytes == SAMPLE_BYTES || is_drained(input) || shows_a_record(input);
    }
    if (!ok) {
        input_destroy(input);
        return false;
    }
    input->sample_kind = is_drained(input) ? SAMPLE_WHOLE_FILE : SAMPLE_FILE_START;
    choose_tidying(input);
    *out = input;
    return true;
}

void input_destroy(struct input *input)
{
    if (input != NULL) {
        unpacker_destroy(input->unpacker);
        transcoder_destroy(input->transcoder);
        buffer_release(&input->decoded);
        free(input->sample);
        free(input);
    }
}

struct text input_sample(const struct input *input, enum sample_kind *kind)
{
    *kind = input->sample_kind;
    return (struct text){input->sample, input->sample_bytes};
}

bool input_read(struct input *input, char *data, size_t capacity, size_t *length, enum flow *flow,
                struct error *err)
{
    *length = MIN(capacity, input->sample_bytes - input->sample_given);
    memcpy(data, input->sample + input->sample_given, *length);
    input->sample_given += *length;
    bool ok = fill(input, data, capacity, length, err);
    *flow = *length == capacity ? FLOW_MORE : is_drained(input) ? input->flow : FLOW_IDLE;
    return ok;
}

static bool is_verbatim(const struct input *input)
{
    return input->file_bytes >= 0 && !input->compressed && input->transcoder == NULL &&
           !input->returns_end_lines && input->joiner.delimiter == '\0';
}

bool input_seek(struct input *input, int64_t offset, struct error *err)
{
    input->sample_given = input->sample_bytes;
    if (!open_content(input, err)) {
        return false;
    }
    if (is_verbatim(input) && offset > MARK_BYTES) {
        buffer_clear(&input->decoded);
        input->flow = FLOW_MORE;
        unpacker_seek(input->unpacker, input->hole_bytes + offset);
        return true;
    }
    char passed[PIECE_BYTES];
    for (size_t length; offset > 0; offset -= (int64_t)length) {
        length = 0;
        if (!fill(input, passed, (size_t)MIN(offset, PIECE_BYTES), &length, err)) {
            return false;
        }
        if (length == 0) {
            return error_set(err, ERROR_INPUT, "the file shrank while it was being read");
        }
    }
    return true;
}

bool input_verify(struct input *input, struct error *err)
{
    char passed[PIECE_BYTES];
    if (!input->compressed || input->file_bytes < 0) {
        return true;
    }
    for (enum flow flow = FLOW_MORE; flow == FLOW_MORE && !stop_is_requested(input->spec.stop);) {
        if (!input_read(input, passed, sizeof passed, &(size_t){0}, &flow, err)) {
            return false;
        }
    }
    return input_seek(input, 0, err);
}

struct input_spec input_spec_of(const struct input *input)
{
    return input->spec;
}

int64_t input_file_bytes(const struct input *input)
{
    return input->file_bytes;
}

bool input_is_plain(const struct input *input)
{
    return is_verbatim(input) && input->hole_bytes == 0;
}

bool input_is_compressed(const struct input *input)
{
    return input->compressed;
}

int64_t input_progress(const struct input *input)
{
    return input->progress;
}
