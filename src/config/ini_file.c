#include "config/ini_file.h"

#include <ini.h>
#include <limits.h>
#include <pthread.h>

#include "base/memory.h"

struct reading {
    struct text rest;
    bool (*on_key)(void *context, struct text section, const char *key, const char *value);
    void *context;
    struct error *err;

    struct text line; /* What inih has not yet taken of the current one. */
    int line_number;
    struct text section;
    bool failed;
};

static bool note_section(struct reading *reading)
{
    struct text line = reading->line;
    if (reading->line_number == 1) {
        text_skip(&line, BYTE_ORDER_MARK);
    }
    line = text_after(line, strspn(line.data, " \t\v\f\r"));
    const char *closing = text_skip(&line, "[") ? memchr(line.data, ']', line.length) : NULL;
    if (closing == NULL) {
        return true;
    }
    struct text name = reading->section = text_trim(text_between(line.data, closing));
    struct text kind;
    text_split(&name, ' ', &kind);
    return name.length <= SECTION_NAME_MAX_BYTES ||
           error_set(reading->err, ERROR_CONFIG,
                     "the name in [%s] has %zu bytes, and may have at most %d",
                     SHOWN(reading->section), name.length, SECTION_NAME_MAX_BYTES);
}

static bool begin_line(struct reading *reading)
{
    struct text rest = reading->rest;
    if (rest.length == 0) {
        return false;
    }
    const char *newline = memchr(rest.data, '\n', rest.length);
    reading->line = newline == NULL ? rest : text_between(rest.data, newline + 1);
    reading->rest = text_after(rest, reading->line.length);
    reading->line_number++;
    reading->failed = !note_section(reading);
    return !reading->failed;
}

/* Like fgets(). inih handles a line before it asks for the next, so `section` is the key's. */
static char *on_read(char *out, int capacity, void *context)
{
    struct reading *reading = context;
    if (reading->line.length == 0 && !begin_line(reading)) {
        return NULL;
    }
    size_t length = MIN(reading->line.length, (size_t)capacity - 1);
    text_copy((struct text){reading->line.data, length}, out, (size_t)capacity);
    reading->line = text_after(reading->line, length);
    return out;
}

static int on_pair(void *context, const char *cut_section, const char *key, const char *value)
{
    (void)cut_section;
    struct reading *reading = context;
    reading->failed =
        reading->failed || !reading->on_key(reading->context, reading->section, key, value);
    return !reading->failed;
}

static void set_up_inih(void)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_allow_realloc = true;
    ini_max_line = INT_MAX; /* Or it would take the rest of a long line for another. */
}

bool ini_file_parse(const char *text,
                    bool (*on_key)(void *context, struct text section, const char *key,
                                   const char *value),
                    void *context, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_inih);
    struct reading reading = {text_of(text), on_key, context, err, .section = text_of("")};
    if (ini_parse_stream(on_read, &reading, on_pair, &reading) != 0 && !reading.failed) {
        reading.failed = !error_set(err, ERROR_CONFIG, "neither [section] nor key = value");
    }
    return !reading.failed || error_wrap(err, "line %d", reading.line_number);
}
