#include "service/http/body.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"
#include "base/transcoder.h"

#define LARGEST_AT_ONCE 3
#define PIECE_BYTES 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

bool body_expect(struct body *body, uint64_t bytes, struct error *err)
{
    body->too_large = bytes > body->max_bytes;
    return !body->too_large ||
           error_set(err, ERROR_INPUT,
                     "the body is larger than --max-body-mib %zu: send it in parts",
                     body->max_bytes >> 20);
}

bool body_append(struct body *body, struct text bytes, struct error *err)
{
    if (!body_expect(body, body->bytes.length + bytes.length, err)) {
        return false;
    }
    if (atomic_fetch_add(body->all_bytes, bytes.length) + bytes.length >
        LARGEST_AT_ONCE * body->max_bytes) {
        atomic_fetch_sub(body->all_bytes, bytes.length);
        return error_set(err, ERROR_RESOURCE, "other requests fill the memory for bodies");
    }
    buffer_append_text(&body->bytes, bytes);
    return true;
}

void body_release(struct body *body)
{
    atomic_fetch_sub(body->all_bytes, body->bytes.length);
    buffer_release(&body->bytes);
}

bool body_rewrite(struct body *body,
                  bool (*rewrite)(struct text in, struct body *out, const void *context,
                                  struct error *err),
                  const void *context, struct error *err)
{
    struct body old = *body;
    body->bytes = (struct buffer){0};
    bool ok = rewrite(buffer_text(&old.bytes), body, context, err);
    body_release(&old);
    return ok;
}

static bool gunzip(struct text in, struct body *out, const void *context, struct error *err)
{
    (void)context;
    z_stream stream = {.next_in = (const Bytef *)in.data, .avail_in = (uInt)in.length};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    bool ok = true;
    while (ok && status == Z_OK) {
        char piece[PIECE_BYTES];
        stream.next_out = (Bytef *)piece;
        stream.avail_out = sizeof piece;
        status = inflate(&stream, Z_NO_FLUSH);
        ok = body_append(out, (struct text){piece, sizeof piece - stream.avail_out}, err);
        if (status == Z_STREAM_END && stream.avail_in > 0) {
            status = inflateReset(&stream); /* Another member follows. */
        }
    }
    ok = ok &&
         (status == Z_STREAM_END || error_set(err, ERROR_INPUT, "the body is not valid gzip: %s",
                                              stream.msg != NULL ? stream.msg : "it is cut short"));
    inflateEnd(&stream);
    return ok;
}

bool body_gunzip(struct body *body, struct error *err)
{
    return body->bytes.length == 0 || body_rewrite(body, gunzip, NULL, err);
}

static bool transcode(struct text in, struct body *out, const void *encoding, struct error *err)
{
    struct transcoder *transcoder = NULL;
    struct buffer converted = {0};
    bool ok = transcoder_create(encoding, &transcoder, err);
    for (bool ended = false; ok && !ended;) {
        struct text piece = {in.data, MIN(in.length, PIECE_BYTES)};
        in = text_after(in, piece.length);
        ended = piece.length == 0;
        ok = transcoder_convert(transcoder, piece, &converted, err) &&
             body_append(out, buffer_text(&converted), err);
        buffer_clear(&converted);
    }
    buffer_release(&converted);
    transcoder_destroy(transcoder);
    return ok;
}

bool body_transcode(struct body *body, const char *given, struct error *err)
{
    const char *encoding = transcoder_choose(buffer_text(&body->bytes), given);
    return encoding == NULL || body_rewrite(body, transcode, encoding, err);
}
