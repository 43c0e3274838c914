#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "format/read/json_template.h"
#include "format/read/keyed.h"

#define DEPTH_MAX 32

struct json_level {
    size_t path_bytes;  /* Of the container's own path, with its dot. */
    int64_t next_index; /* -1 in an object. */
};

struct json_parser {
    yajl_handle handle; /* Kept from line to line, since making one allocates. */
    struct json_template template;
    struct keyed_sink sink;
    struct text line;
    bool complete;
    struct json_level levels[DEPTH_MAX];
    int depth;
    char path[KEYS_BYTES];
    size_t path_bytes; /* Exceeds the size of `path` if the key is too long to match any role. */
    char *decoded;
    size_t decoded_bytes, decoded_capacity;
    struct buffer quoted; /* The line, if it had words that JSON lacks. */
};

static void set_key(struct json_parser *parser, const void *key, size_t length)
{
    size_t at = parser->levels[parser->depth - 1].path_bytes;
    parser->path_bytes = at + length;
    if (parser->path_bytes < sizeof parser->path) {
        memcpy(parser->path + at, key, length);
    }
}

static void begin_value(struct json_parser *parser)
{
    struct json_level *level = &parser->levels[parser->depth - 1];
    if (level->next_index >= 0) {
        char digits[24];
        char *at = digits + sizeof digits;
        int64_t index = level->next_index++;
        do {
            *--at = (char)('0' + index % 10);
        } while ((index /= 10) > 0);
        set_key(parser, at, (size_t)(digits + sizeof digits - at));
    }
}

/* `written` is the value as it stands in the line, or absent if yajl had to decode it. */
static int take_value(struct json_parser *parser, struct text value, struct text written,
                      bool quoted)
{
    if (parser->depth == 0) {
        return false;
    }
    begin_value(parser);
    if (parser->path_bytes < sizeof parser->path) {
        struct text key = {parser->path, parser->path_bytes};
        parser->sink.take(parser->sink.context, key, value);
        json_template_add_value(&parser->template, key, written, quoted);
    }
    return true;
}

static int take_unquoted(struct json_parser *parser, size_t value_bytes, size_t written_bytes)
{
    const char *start = parser->line.data + yajl_get_bytes_consumed(parser->handle) - written_bytes;
    return parser->depth > 0 && take_value(parser, (struct text){start, value_bytes},
                                           (struct text){start, written_bytes}, false);
}

static int on_number(void *context, const char *data, size_t length)
{
    (void)data;
    return take_unquoted(context, length, length);
}

static int on_string(void *context, const unsigned char *string, size_t length)
{
    struct json_parser *parser = context;
    const char *data = (const char *)string;
    /* yajl decodes a string with escapes into a buffer that the next one reuses. */
    struct text written = {data, length};
    if ((uintptr_t)data - (uintptr_t)parser->line.data > parser->line.length) {
        written = (struct text){0};
        length = MIN(length, parser->decoded_capacity - parser->decoded_bytes);
        data = memcpy(parser->decoded + parser->decoded_bytes, data, length);
        parser->decoded_bytes += length;
    }
    return take_value(parser, (struct text){data, length}, written, true);
}

static int on_null(void *context)
{
    return take_unquoted(context, 0, strlen("null"));
}

static int on_boolean(void *context, int value)
{
    size_t length = strlen(value ? "true" : "false");
    return take_unquoted(context, length, length);
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    set_key(context, key, length);
    return true;
}

static int enter(struct json_parser *parser, int64_t first_index)
{
    size_t path_bytes = 0;
    if (parser->depth == DEPTH_MAX) {
        return false;
    }
    if (parser->depth > 0) {
        begin_value(parser);
        parser->path[MIN(parser->path_bytes, sizeof parser->path - 1)] = '.';
        path_bytes = parser->path_bytes + 1;
    }
    parser->levels[parser->depth++] = (struct json_level){path_bytes, first_index};
    return true;
}

static int on_object(void *context)
{
    return enter(context, -1);
}

static int on_array(void *context)
{
    return enter(context, 0);
}

static int on_end(void *context)
{
    struct json_parser *parser = context;
    if (--parser->depth > 0) {
        return true;
    }
    parser->complete = yajl_get_bytes_consumed(parser->handle) == parser->line.length;
    return parser->complete;
}

static void restart(struct json_parser *parser)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    if (parser->handle != NULL) {
        yajl_free(parser->handle);
    }
    parser->handle = yajl_alloc(&callbacks, NULL, parser);
    yajl_config(parser->handle, yajl_allow_multiple_values, 1);
    yajl_config(parser->handle, yajl_dont_validate_strings, 1); /* Symbols are checked later. */
}

struct json_parser *json_parser_create(void)
{
    struct json_parser *parser = memory_new(1, sizeof *parser);
    restart(parser);
    return parser;
}

void json_parser_destroy(struct json_parser *parser)
{
    if (parser != NULL) {
        yajl_free(parser->handle);
        free(parser->decoded);
        buffer_release(&parser->quoted);
        free(parser);
    }
}

/* Python writes these words bare. Each becomes a string that takes the same room. */
static struct text quote_python_words(struct json_parser *parser, struct text line)
{
    static const char *const words[][2] = {
        {"NaN", "\"\" "}, {"Infinity", "\"inf\"   "}, {"-Infinity", "\"-inf\"   "}};
    if (memmem(line.data, line.length, "NaN", 3) == NULL &&
        memmem(line.data, line.length, "Infinity", 8) == NULL) {
        return line;
    }
    buffer_clear(&parser->quoted);
    buffer_append_text(&parser->quoted, line);
    char *copy = parser->quoted.data;
    bool in_string = false;
    for (size_t at = 0; at < line.length; at++) {
        for (size_t i = 0; i < COUNT_OF(words) && !in_string; i++) {
            if (text_skip(&(struct text){copy + at, line.length - at}, words[i][0])) {
                memcpy(copy + at, words[i][1], strlen(words[i][0]));
            }
        }
        in_string ^= copy[at] == '"';
        at += in_string && copy[at] == '\\';
    }
    return (struct text){copy, line.length};
}

const char *json_parse(struct json_parser *parser, struct text line, struct keyed_sink sink)
{
    line = text_trim(line);
    if (json_template_match(&parser->template, line, sink)) {
        return NULL;
    }
    parser->line = line = quote_python_words(parser, line);
    json_template_begin(&parser->template, line);
    parser->sink = sink;
    parser->complete = false;
    parser->depth = 0;
    parser->decoded_bytes = 0;
    RESERVE(parser->decoded, parser->decoded_capacity, line.length);
    if (yajl_parse(parser->handle, (const unsigned char *)line.data, line.length) ==
            yajl_status_ok &&
        parser->complete) {
        json_template_end(&parser->template);
        return NULL;
    }
    restart(parser);
    return "not one whole JSON object on one line";
}
