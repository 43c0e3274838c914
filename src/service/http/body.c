#include "service/http/body.h"

#include "base/gunzip.h"
#include "base/memory.h"
#include "format/read/json_document.h"

#define FULL_BODIES_MAX 3 /* All bodies together may take this many times --max-body-mib. */
#define PIECE_BYTES 65536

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
        FULL_BODIES_MAX * body->max_bytes) {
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

struct body body_take(struct body *body)
{
    struct body taken = *body;
    body->bytes = (struct buffer){0};
    return taken;
}

bool body_gunzip(struct body *body, struct error *err)
{
    struct body old = body_take(body);
    struct text in = buffer_text(&old.bytes);
    struct gunzip *gunzip = gunzip_create();
    bool ok = true;
    for (size_t length = 1; ok && length > 0;) {
        char piece[PIECE_BYTES];
        const char *fault = gunzip_read(gunzip, &in, true, piece, sizeof piece, &length);
        ok = fault == NULL ? body_append(body, (struct text){piece, length}, err)
                           : error_set(err, ERROR_INPUT, "the body is not valid gzip: %s", fault);
    }
    gunzip_destroy(gunzip);
    body_release(&old);
    return ok;
}

bool body_transcode(struct body *body, struct transcoder *transcoder, struct error *err)
{
    struct text in = buffer_text(&body->bytes);
    if (!transcoder_converts(transcoder, in)) {
        return true;
    }
    struct body old = body_take(body);
    bool ok = true;
    while (ok && in.length > 0) {
        struct text piece = {in.data, MIN(in.length, PIECE_BYTES)};
        in = text_after(in, piece.length);
        ok = transcoder_push(transcoder, &piece, in.length == 0, err) &&
             body_append(body, piece, err);
    }
    body_release(&old);
    return ok;
}

bool body_rewrite_document(struct body *body, struct error *err)
{
    struct body old = body_take(body);
    struct json_document document = {0};
    struct buffer lines = {0};
    bool ok = true;
    for (struct text in = buffer_text(&old.bytes); ok && in.length > 0;) {
        struct text piece = {in.data, MIN(in.length, PIECE_BYTES)};
        in = text_after(in, piece.length);
        buffer_clear(&lines);
        json_document_push(&document, piece, &lines);
        ok = json_document_check(&document, in.length == 0, err) &&
             body_append(body, buffer_text(&lines), err);
    }
    buffer_release(&lines);
    json_document_release(&document);
    body_release(&old);
    return ok;
}
