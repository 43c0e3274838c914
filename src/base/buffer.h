/* A growable byte buffer, always NUL-terminated. A zeroed buffer is empty. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct buffer {
    char *data;
    size_t length, capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t bytes);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Drops the first `bytes`. */
void buffer_consume(struct buffer *buffer, size_t bytes);
void buffer_clear(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

/* Valid until the buffer changes, and never NULL. */
static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->data == NULL ? "" : buffer->data, buffer->length};
}

static inline const char *buffer_string(const struct buffer *buffer)
{
    return buffer_text(buffer).data;
}

static inline void buffer_append_text(struct buffer *buffer, struct text text)
{
    buffer_append(buffer, text.data, text.length);
}
