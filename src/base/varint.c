#include "base/varint.h"

bool varint_take_slow_path(struct text *rest, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < rest->length && i < VARINT_MAX_BYTES; i++) {
        *out |= (uint64_t)(rest->data[i] & 0x7f) << 7 * i;
        if ((rest->data[i] & 0x80) == 0) {
            *rest = text_after(*rest, i + 1);
            return true;
        }
    }
    return false;
}

bool varint_take_text(struct text *rest, struct text *out)
{
    uint64_t length;
    if (!varint_take(rest, &length) || length > rest->length) {
        return false;
    }
    *out = (struct text){rest->data, length};
    *rest = text_after(*rest, length);
    return true;
}

void varint_append(struct buffer *out, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    buffer_append(out, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

void varint_append_text(struct buffer *out, struct text text)
{
    varint_append(out, text.length);
    buffer_append_text(out, text);
}
