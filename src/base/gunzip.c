#include "base/gunzip.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "base/memory.h"

struct gunzip {
    struct inflate_state state;
    /* isal_inflate() can skip a header only if it comes in one piece, so it is read apart. */
    struct isal_gzip_header header;
    enum { BEFORE_MEMBER, IN_HEADER, IN_DATA, AFTER_BARE_DATA } place;
    bool is_bare;
    struct deflate_totals totals;
};

struct gunzip *gunzip_create(void)
{
    struct gunzip *gunzip = memory_new(1, sizeof *gunzip);
    isal_inflate_init(&gunzip->state);
    return gunzip;
}

struct gunzip *gunzip_create_bare(void)
{
    struct gunzip *gunzip = gunzip_create();
    gunzip->is_bare = true;
    gunzip->place = IN_DATA;
    return gunzip;
}

void gunzip_destroy(struct gunzip *gunzip)
{
    free(gunzip);
}

static const char *describe_fault(int status)
{
    switch (status) {
    case ISAL_INCORRECT_CHECKSUM:
        return "its checksum is wrong";
    case ISAL_INVALID_WRAPPER:
    case ISAL_UNSUPPORTED_METHOD:
        return "it has bytes that are not gzip";
    default:
        return "its compressed data is invalid";
    }
}

/* Goes on until the input is used up, the output is full, or a header or member ends. Returns
 * ISA-L's status, which is negative for a fault. */
static int advance(struct gunzip *gunzip)
{
    if (gunzip->place == IN_HEADER) {
        int status = isal_read_gzip_header(&gunzip->state, &gunzip->header);
        gunzip->place = status == ISAL_DECOMP_OK ? IN_DATA : IN_HEADER;
        return status;
    }
    int status = isal_inflate(&gunzip->state);
    if (gunzip->state.block_state == ISAL_BLOCK_FINISH) {
        gunzip->place = gunzip->is_bare ? AFTER_BARE_DATA : BEFORE_MEMBER;
    }
    return status;
}

/* Skips padding, and begins the next member if need be. False if there is nothing to decompress. */
static bool find_work(struct gunzip *gunzip, struct text *in)
{
    while (gunzip->place == BEFORE_MEMBER && in->length > 0 && in->data[0] == '\0') {
        *in = text_after(*in, 1);
    }
    if (gunzip->place == BEFORE_MEMBER && in->length > 0) {
        isal_inflate_reset(&gunzip->state);
        gunzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
        gunzip->header = (struct isal_gzip_header){0};
        gunzip->place = IN_HEADER;
    }
    return gunzip->place == IN_HEADER || gunzip->place == IN_DATA;
}

const char *gunzip_read(struct gunzip *gunzip, struct text *in, bool is_last, char *data,
                        size_t capacity, size_t *length)
{
    struct inflate_state *state = &gunzip->state;
    for (*length = 0; *length == 0 && find_work(gunzip, in);) {
        state->next_in = (uint8_t *)in->data;
        state->avail_in = (uint32_t)in->length;
        state->next_out = (uint8_t *)data;
        state->avail_out = (uint32_t)capacity;
        int status = advance(gunzip);
        size_t taken = in->length - state->avail_in;
        *in = text_after(*in, taken);
        *length = capacity - state->avail_out;
        if (status < 0) {
            return describe_fault(status);
        }
        if (gunzip->is_bare) {
            gunzip->totals.packed_bytes += (int64_t)taken;
            gunzip->totals.crc = crc32_gzip_refl(gunzip->totals.crc, (uint8_t *)data, *length);
        }
        if (*length == 0 && in->length == 0 && find_work(gunzip, in)) {
            return is_last ? "it is cut short" : NULL;
        }
    }
    return NULL;
}

bool gunzip_has_ended(const struct gunzip *gunzip, struct deflate_totals *out)
{
    *out = gunzip->totals;
    out->packed_bytes -= gunzip->state.read_in_length / 8; /* ISA-L reads ahead. */
    return gunzip->place == AFTER_BARE_DATA;
}
