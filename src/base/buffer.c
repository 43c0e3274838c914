#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

void buffer_append(struct buffer *buffer, const void *data, size_t bytes)
{
    RESERVE(buffer->data, buffer->capacity, buffer->length + bytes + 1);
    if (bytes > 0) {
        memcpy(buffer->data + buffer->length, data, bytes);
    }
    buffer->length += bytes;
    buffer->data[buffer->length] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t wanted = 1;;) {
        RESERVE(buffer->data, buffer->capacity, buffer->length + wanted);
        size_t room = buffer->capacity - buffer->length;
        va_list arguments;
        va_start(arguments, format);
        int printed = vsnprintf(buffer->data + buffer->length, room, format, arguments);
        va_end(arguments);
        wanted = (size_t)MAX(printed, 0) + 1;
        if (wanted <= room) {
            buffer->length += wanted - 1;
            return;
        }
    }
}

void buffer_consume(struct buffer *buffer, size_t bytes)
{
    if (bytes > 0) {
        buffer->length -= bytes;
        memmove(buffer->data, buffer->data + bytes, buffer->length + 1);
    }
}

void buffer_clear(struct buffer *buffer)
{
    buffer_consume(buffer, buffer->length);
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
