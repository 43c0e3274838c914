#include "config/ini_file.h"

#include <ini.h>
#include <limits.h>
#include <pthread.h>

#include "base/memory.h"

struct ini_reader {
    struct text rest;
    bool (*on_key)(void *context, struct text section, const char *key, const char *value);
    void *context;
    struct error *err;

    struct text line; /* The part of the current line that inih has not read yet. */
    int line_number;
    struct text section;
    bool failed;
};

static bool track_section(struct ini_reader *reader)
{
    struct text line = reader->line;
    if (reader->line_number == 1) {
        text_skip(&line, BYTE_ORDER_MARK);
    }
    line = text_after(line, strspn(line.data, " \t\v\f\r"));
    const char *closing = text_skip(&line, "[") ? memchr(line.data, ']', line.length) : NULL;
    if (closing == NULL) {
        return true;
    }
    struct text name = reader->section = text_trim(text_between(line.data, closing));
    struct text kind;
    text_split(&name, ' ', &kind);
    return name.length <= SECTION_NAME_MAX_BYTES ||
           error_set(reader->err, ERROR_CONFIG,
                     "the name in [%s] has %zu bytes, and may have at most %d",
                     SHOWN(reader->section), name.length, SECTION_NAME_MAX_BYTES);
}

static bool begin_line(struct ini_reader *reader)
{
    struct text rest = reader->rest;
    if (rest.length == 0) {
        return false;
    }
    const char *newline = memchr(rest.data, '\n', rest.length);
    reader->line = newline == NULL ? rest : text_between(rest.data, newline + 1);
    reader->rest = text_after(rest, reader->line.length);
    reader->line_number++;
    reader->failed = !track_section(reader);
    return !reader->failed;
}

/* Like fgets(). inih handles each line before it reads the next, so `section` is still current when
 * on_pair() is called. */
static char *on_read(char *out, int capacity, void *context)
{
    struct ini_reader *reader = context;
    if (reader->line.length == 0 && !begin_line(reader)) {
        return NULL;
    }
    size_t length = MIN(reader->line.length, (size_t)capacity - 1);
    text_copy((struct text){reader->line.data, length}, out, (size_t)capacity);
    reader->line = text_after(reader->line, length);
    return out;
}

static int on_pair(void *context, const char *truncated_section, const char *key, const char *value)
{
    (void)truncated_section;
    struct ini_reader *reader = context;
    reader->failed =
        reader->failed || !reader->on_key(reader->context, reader->section, key, value);
    return !reader->failed;
}

static void set_up_inih(void)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_allow_realloc = true;
    ini_max_line = INT_MAX; /* Otherwise inih splits a long line in two. */
}

bool ini_file_parse(const char *text,
                    bool (*on_key)(void *context, struct text section, const char *key,
                                   const char *value),
                    void *context, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_inih);
    struct ini_reader reader = {text_of(text), on_key, context, err, .section = text_of("")};
    if (ini_parse_stream(on_read, &reader, on_pair, &reader) != 0 && !reader.failed) {
        reader.failed = !error_set(err, ERROR_CONFIG, "neither [section] nor key = value");
    }
    return !reader.failed || error_wrap(err, "line %d", reader.line_number);
}
