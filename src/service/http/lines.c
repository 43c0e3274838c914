#include "service/http/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/read/keyed.h"

#define QUOTED_LINES_MAX 16 /* How many later lines with a quote may belong to one record. */
#define SAMPLES_MAX 1000
#define PLAIN_TRADE "trades price=1,id=1\n"

struct scratch {
    char spare[LINE_MAX_BYTES];
    char line[LINE_MAX_BYTES];
};

static void ignore_value(void *context, struct text key, struct text value)
{
    (void)context, (void)key, (void)value;
}

static bool is_well_formed(struct text line, struct scratch *scratch)
{
    return line.length > 0 && line.length <= LINE_MAX_BYTES && line.data[0] != '#' &&
           line_protocol_parse(line, scratch->spare, (struct keyed_sink){ignore_value}) == NULL;
}

static bool ends_within_string(struct text line, struct scratch *scratch)
{
    if (line.length + 2 > LINE_MAX_BYTES || memchr(line.data, '"', line.length) == NULL) {
        return false;
    }
    memcpy(scratch->line, line.data, line.length);
    scratch->line[line.length] = ' '; /* A backslash may stand before the newline. */
    scratch->line[line.length + 1] = '"';
    return !is_well_formed(line, scratch) &&
           is_well_formed((struct text){scratch->line, line.length + 2}, scratch);
}

/* Gives `first` alone unless more lines make it whole, so that a stray quote costs one line. */
static struct text find_record(struct text first, struct text rest, struct scratch *scratch)
{
    struct text line;
    for (int tries = 0; tries < QUOTED_LINES_MAX && text_line(&rest, &line);) {
        struct text joined = text_between(first.data, text_end(line));
        if (joined.length > LINE_MAX_BYTES) {
            break;
        }
        if (memchr(line.data, '"', line.length) != NULL) {
            if (is_well_formed(joined, scratch)) {
                return joined;
            }
            tries = ends_within_string(joined, scratch) ? tries + 1 : QUOTED_LINES_MAX;
        }
    }
    return first;
}

void lines_join_strings(struct buffer *bytes)
{
    struct text rest = buffer_text(bytes);
    if (memchr(rest.data, '"', rest.length) == NULL) {
        return;
    }
    struct scratch *scratch = memory_new_aligned(sizeof(void *), sizeof *scratch);
    for (struct text line; text_line(&rest, &line);) {
        struct text record =
            ends_within_string(line, scratch) ? find_record(line, rest, scratch) : line;
        for (size_t at = line.length; at < record.length; at++) {
            char *c = &bytes->data[record.data - bytes->data] + at;
            *c = (char)(*c == '\n' ? ' ' : *c);
        }
        if (record.length > line.length) {
            rest = text_between(text_end(record), text_end(rest));
        }
    }
    free(scratch);
}

static bool scale_times(struct text in, struct body *out, const void *factor, struct error *err)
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

static void take_sample(struct text *rest, struct scratch *scratch, struct buffer *sample)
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

bool lines_detect(const struct request *request, struct text bytes, struct detection *out,
                  struct error *lack, struct error *err)
{
    struct scratch *scratch = memory_new_aligned(sizeof(void *), sizeof *scratch);
    struct buffer sample = {0};
    bool found = false;
    struct text rest = bytes;
    for (int i = 0; !found && i < SAMPLES_MAX && rest.length > 0; i++) {
        take_sample(&rest, scratch, &sample);
        buffer_release(&out->warnings);
        found = sample.length > 0 && detect_layout(request, buffer_text(&sample), SAMPLE_SOCKET,
                                                   out, lack) == DETECT_DONE;
    }
    if (found) {
        *lack = (struct error){0};
    } else {
        buffer_release(&out->warnings);
        found =
            detect_layout(request, text_of(PLAIN_TRADE), SAMPLE_SOCKET, out, err) == DETECT_DONE;
    }
    out->outline = (struct outline){.records = bytes};
    buffer_release(&sample);
    free(scratch);
    return found;
}
