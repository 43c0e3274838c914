#include "service/http/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/read/keyed.h"
#include "ingest/session.h"

#define SAMPLES_MAX 1000
#define PLAIN_TRADE "trades price=1,id=1\n"

static void ignore_value(void *context, struct text key, struct text value)
{
    (void)context, (void)key, (void)value;
}

static bool is_well_formed(struct text line, char *scratch)
{
    return line.length > 0 && line.length <= LINE_MAX_BYTES && line.data[0] != '#' &&
           line_protocol_parse(line, scratch, (struct keyed_sink){ignore_value}) == NULL;
}

static bool scale_times(struct text in, struct body *out, void *factor, struct error *err)
{
    bool ok = true;
    for (struct text line; ok && text_line(&in, &line);) {
        line = text_trim(line);
        const char *space = memrchr(line.data, ' ', line.length);
        char ending[32] = "\n";
        int64_t time;
        if (space != NULL && text_to_integer(text_between(space + 1, text_end(line)), &time)) {
            bool wraps = __builtin_mul_overflow(time, *(const int64_t *)factor, &time);
            snprintf(ending, sizeof ending, " %" PRId64 "\n", wraps ? INT64_MAX : time);
            line = text_between(line.data, space);
        }
        ok = body_append(out, line, err) && body_append(out, text_of(ending), err);
    }
    return ok;
}

bool lines_scale_times(struct body *body, int64_t factor, struct error *err)
{
    return body_rewrite(body, scale_times, &factor, err);
}

static void take_sample(struct text *rest, char *scratch, struct buffer *sample)
{
    struct text line;
    buffer_clear(sample);
    for (int lines = 0; lines < GREETING_LINES_MAX && text_line(rest, &line);) {
        if (is_well_formed(line, scratch) && memchr(line.data, '\0', line.length) == NULL) {
            buffer_append_text(sample, line);
            buffer_append(sample, "\n", 1);
            lines++;
        }
    }
}

bool lines_detect(const struct layout_request *request, struct text bytes, struct detection *out,
                  struct error *lack, struct error *err)
{
    char *scratch = memory_new_aligned(sizeof(void *), LINE_MAX_BYTES);
    struct buffer sample = {0};
    bool found = false;
    struct text rest = bytes;
    for (int i = 0; !found && i < SAMPLES_MAX && rest.length > 0; i++) {
        take_sample(&rest, scratch, &sample);
        buffer_release(&out->warnings);
        found = sample.length > 0 && session_detect(request, buffer_text(&sample), SAMPLE_SOCKET,
                                                    out, lack) == DETECT_DONE;
    }
    if (found) {
        *lack = (struct error){0};
    } else {
        buffer_release(&out->warnings);
        found =
            session_detect(request, text_of(PLAIN_TRADE), SAMPLE_SOCKET, out, err) == DETECT_DONE;
    }
    out->outline = (struct outline){.records = bytes};
    buffer_release(&sample);
    free(scratch);
    return found;
}
