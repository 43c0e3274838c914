/* The content of a file, a pipe or a member of an archive, as UTF-8 with a record to each line. */
#pragma once

#include "format/detect/outline.h"
#include "ingest/archives/unpack.h"

struct input_spec {
    int fd; /* Stays the caller's. */
    int member;
    const char *encoding; /* NULL for UTF-8, or what a byte order mark says. */
    const struct layout_request *request;
    const struct stop *stop;
    int64_t visible_bytes; /* Where a watched file is taken to end; 0 for any other. */
};

struct input;

/* Reads the sample. All that the spec points to must outlast the input. */
MUST_USE bool input_create(const struct input_spec *spec, struct input **out, struct error *err);
void input_destroy(struct input *input);

/* The first bytes, which input_read() gives too. Valid until the input is destroyed. */
struct text input_sample(const struct input *input, enum sample_kind *kind);

/* Fills `data`. It comes back short at the end, and when a pipe has kept data waiting a second. */
MUST_USE bool input_read(struct input *input, char *data, size_t capacity, size_t *length,
                         enum flow *flow, struct error *err);

/* Goes back to the start of a file, and then passes over `offset` bytes of content. */
MUST_USE bool input_seek(struct input *input, int64_t offset, struct error *err);

/* Reads a compressed file through, for its checksum, and goes back to its start. */
MUST_USE bool input_verify(struct input *input, struct error *err);

struct input_spec input_spec_of(const struct input *input);

/* The size of the file, or -1 for a pipe. */
int64_t input_file_bytes(const struct input *input);

/* Whether the content is the file's own bytes, so that any thread may read any part. */
bool input_is_plain(const struct input *input);
bool input_is_compressed(const struct input *input);

/* How much of the file itself has been read. Any thread. */
int64_t input_progress(const struct input *input);
