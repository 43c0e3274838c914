#include "base/gunzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct gunzip {
    z_stream stream;
    bool is_in_member;
};

struct gunzip *gunzip_create(void)
{
    struct gunzip *gunzip = memory_new(1, sizeof *gunzip);
    inflateInit2(&gunzip->stream, GZIP_WINDOW_BITS); /* If it fails, so does inflate(). */
    return gunzip;
}

void gunzip_destroy(struct gunzip *gunzip)
{
    if (gunzip != NULL) {
        inflateEnd(&gunzip->stream);
        free(gunzip);
    }
}

const char *gunzip_read(struct gunzip *gunzip, struct text *in, bool is_last, char *data,
                        size_t capacity, size_t *length)
{
    z_stream *stream = &gunzip->stream;
    stream->next_out = (Bytef *)data;
    stream->avail_out = (uInt)capacity;
    for (*length = 0; *length == 0 && (in->length > 0 || gunzip->is_in_member);) {
        if (!gunzip->is_in_member && in->data[0] == '\0') {
            *in = text_after(*in, 1);
            continue;
        }
        stream->next_in = (const Bytef *)in->data;
        stream->avail_in = (uInt)in->length;
        int status = inflate(stream, Z_NO_FLUSH);
        *in = text_after(*in, in->length - stream->avail_in);
        *length = capacity - stream->avail_out;
        gunzip->is_in_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END) {
            inflateReset(stream);
        } else if (status == Z_BUF_ERROR) {
            return is_last ? "it is cut short" : NULL;
        } else if (status != Z_OK) {
            return stream->msg != NULL ? stream->msg : zError(status);
        }
    }
    return NULL;
}
