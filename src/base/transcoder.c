#include "base/transcoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"

#define GROWTH_MAX 4 /* UTF-8 bytes for one byte of input. */

struct transcoder {
    iconv_t converter;
    struct buffer waiting; /* The start of a character. */
    char encoding[64];
};

const char *transcoder_choose(struct text start, const char *given)
{
    if (text_skip(&start, "\xff\xfe") || text_skip(&start, "\xfe\xff")) {
        return "UTF-16";
    }
    return text_skip(&start, BYTE_ORDER_MARK) || text_choice(text_of(given), "utf-8|utf8") >= 0
               ? NULL
               : given;
}

bool transcoder_create(const char *encoding, struct transcoder **out, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_set(err, ERROR_CONFIG, "unknown encoding '%s'; `iconv -l` lists them", encoding);
        return false;
    }
    *out = memory_new(1, sizeof **out);
    (*out)->converter = converter;
    text_show(text_of(encoding), (*out)->encoding, sizeof(*out)->encoding);
    return true;
}

void transcoder_destroy(struct transcoder *transcoder)
{
    if (transcoder != NULL) {
        iconv_close(transcoder->converter);
        buffer_release(&transcoder->waiting);
        free(transcoder);
    }
}

bool transcoder_convert(struct transcoder *transcoder, struct text piece, struct buffer *out,
                        struct error *err)
{
    struct buffer *waiting = &transcoder->waiting;
    buffer_append_text(waiting, piece);
    RESERVE(out->data, out->capacity, out->length + GROWTH_MAX * waiting->length + 1);
    char *from = waiting->data;
    char *to = out->data + out->length;
    size_t left = waiting->length;
    size_t room = out->capacity - out->length - 1;
    bool ok = iconv(transcoder->converter, &from, &left, &to, &room) != (size_t)-1 ||
              (errno == EINVAL && piece.length > 0);
    *to = '\0';
    out->length = (size_t)(to - out->data);
    buffer_consume(waiting, waiting->length - left);
    return ok || error_set(err, ERROR_INPUT, "the text is not valid %s; see --encoding",
                           transcoder->encoding);
}

bool transcoder_read_file(const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
    struct buffer raw = {0};
    struct transcoder *transcoder = NULL;
    bool ok = file_read(path, max_bytes, &raw, err);
    struct text text = buffer_text(&raw);
    const char *encoding = transcoder_choose(text, NULL);
    if (ok && encoding != NULL) {
        ok = (transcoder_create(encoding, &transcoder, err) &&
              transcoder_convert(transcoder, text, out, err)) ||
             error_wrap(err, "%s", path);
    } else {
        text_skip(&text, BYTE_ORDER_MARK);
        buffer_append_text(out, text);
    }
    transcoder_destroy(transcoder);
    buffer_release(&raw);
    for (size_t i = 0; i < out->length; i++) { /* Old Macs end lines with a return alone. */
        out->data[i] =
            (char)(out->data[i] == '\r' && out->data[i + 1] != '\n' ? '\n' : out->data[i]);
    }
    if (ok && memchr(buffer_string(out), '\0', out->length) != NULL) {
        ok = error_set(err, ERROR_CONFIG, "%s: it is not UTF-8 text", path);
    }
    err->kind = ERROR_CONFIG;
    return ok;
}
