#include "base/transcoder.h"

#include <errno.h>

#include "base/file.h"
#include "base/memory.h"

#define GROWTH_MAX 4 /* UTF-8 bytes for one byte of input. */

/* NULL for UTF-8. */
static const char *choose(struct text start, const char *given)
{
    if (text_skip(&start, "\xff\xfe") || text_skip(&start, "\xfe\xff")) {
        return "UTF-16";
    }
    return text_skip(&start, BYTE_ORDER_MARK) || text_choice(text_of(given), "utf-8|utf8") >= 0
               ? NULL
               : given;
}

static bool decide(struct transcoder *transcoder, struct text start, struct error *err)
{
    const char *encoding = transcoder->given = choose(start, transcoder->given);
    if (encoding != NULL &&
        (intptr_t)(transcoder->converter = iconv_open("UTF-8", encoding)) == -1) {
        return error_set(err, ERROR_CONFIG, "unknown encoding '%s'; `iconv -l` lists them",
                         encoding);
    }
    transcoder->state = encoding == NULL ? TRANSCODER_VERBATIM : TRANSCODER_CONVERTING;
    return true;
}

static bool convert(struct transcoder *transcoder, bool is_last, struct error *err)
{
    struct buffer *waiting = &transcoder->waiting;
    struct buffer *out = &transcoder->converted;
    RESERVE(out->data, out->capacity, GROWTH_MAX * waiting->length + 1);
    char *from = waiting->data;
    char *to = out->data;
    size_t left = waiting->length;
    size_t room = out->capacity - 1;
    bool ok = iconv(transcoder->converter, &from, &left, &to, &room) != (size_t)-1 ||
              (errno == EINVAL && !is_last);
    *to = '\0';
    out->length = (size_t)(to - out->data);
    buffer_consume(waiting, waiting->length - left);
    return ok || error_set(err, ERROR_INPUT, "the text is not valid %s; see --encoding",
                           SHOWN(text_of(transcoder->given)));
}

bool transcoder_push(struct transcoder *transcoder, struct text *bytes, bool is_last,
                     struct error *err)
{
    struct buffer *waiting = &transcoder->waiting;
    if (transcoder->state == TRANSCODER_UNDECIDED && waiting->length == 0 &&
        bytes->length >= MARK_BYTES && !decide(transcoder, *bytes, err)) {
        return false;
    }
    if (transcoder->state == TRANSCODER_VERBATIM) {
        return true;
    }
    buffer_append_text(waiting, *bytes);
    *bytes = text_of("");
    if (transcoder->state == TRANSCODER_UNDECIDED && (is_last || waiting->length >= MARK_BYTES) &&
        !decide(transcoder, buffer_text(waiting), err)) {
        return false;
    }
    bool ok = transcoder->state != TRANSCODER_CONVERTING || convert(transcoder, is_last, err);
    *bytes =
        buffer_text(transcoder->state == TRANSCODER_VERBATIM ? waiting : &transcoder->converted);
    return ok;
}

void transcoder_release(struct transcoder *transcoder)
{
    if (transcoder->state == TRANSCODER_CONVERTING) {
        iconv_close(transcoder->converter);
    }
    buffer_release(&transcoder->waiting);
    buffer_release(&transcoder->converted);
    *transcoder = (struct transcoder){0};
}

bool transcoder_converts(const struct transcoder *transcoder, struct text start)
{
    return transcoder->state != TRANSCODER_VERBATIM && choose(start, transcoder->given) != NULL;
}

bool transcoder_has_plain_newlines(struct text start, const char *given)
{
    struct transcoder transcoder = {choose(start, given)};
    struct text newline = text_of("\n");
    bool is_plain = transcoder_push(&transcoder, &newline, true, &(struct error){0});
    transcoder_release(&transcoder);
    return is_plain;
}

bool transcoder_read_file(const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
    struct buffer raw = {0};
    struct transcoder transcoder = {0};
    bool ok = file_read(path, max_bytes, &raw, err);
    struct text text = buffer_text(&raw);
    ok = ok && (transcoder_push(&transcoder, &text, true, err) || error_wrap(err, "%s", path));
    text_skip(&text, BYTE_ORDER_MARK);
    buffer_append_text(out, text);
    transcoder_release(&transcoder);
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
