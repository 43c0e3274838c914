#include "format/read/json_document.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/read/json_message.h"

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static bool is_punctuation(char c)
{
    return c == '"' || c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}';
}

static void keep(struct json_document *document, const char *data, size_t length)
{
    struct buffer *line = &document->line;
    buffer_append(line, data, MIN(length, LINE_MAX_BYTES + 1 - line->length));
}

static void end_line(struct json_document *document, struct buffer *out)
{
    if (document->line.length > 0) {
        buffer_append_text(out, buffer_text(&document->line));
        buffer_append(out, "\n", 1);
        buffer_clear(&document->line);
        document->lines++;
    }
}

static bool is_plain_in_string(char c)
{
    return c != '"' && c != '\\' && c != '\n';
}

static bool is_in_word(char c)
{
    return !is_space(c) && !is_punctuation(c);
}

static void take_string(struct json_document *document, struct text *text)
{
    const char *start = text->data;
    if (!document->after_backslash) {
        text_take_while(text, is_plain_in_string);
    }
    if (text->length > 0) {
        char c = text->data[0];
        document->is_broken = c == '\n';
        document->in_string = c != '"' || document->after_backslash;
        document->after_backslash = c == '\\' && !document->after_backslash;
        *text = text_after(*text, 1);
    }
    keep(document, start, (size_t)(text->data - start));
}

/* A space between two numbers must stay, or they would be read as one. */
static void take_word(struct json_document *document, struct text *text)
{
    struct text line = buffer_text(&document->line);
    if (document->after_space && line.length > 0 && is_in_word(text_end(line)[-1])) {
        keep(document, " ", 1);
    }
    struct text word = text_take_while(text, is_in_word);
    keep(document, word.data, word.length);
}

static void take_punctuation(struct json_document *document, char c, struct buffer *out)
{
    bool closes = c == ']' || c == '}';
    bool is_between_lines = document->depth == document->in_array;
    document->depth += (c == '[' || c == '{') - closes;
    document->in_string = c == '"';
    if (is_between_lines && (c == ',' || closes)) {
        end_line(document, out);
        document->is_broken = c == '}';
        document->in_array = !closes;
        return;
    }
    keep(document, &c, 1);
    if (closes && document->depth == document->in_array) {
        end_line(document, out);
    }
}

/* Takes a character, a word or a part of a string. */
static void take_next(struct json_document *document, struct text *text, struct buffer *out)
{
    char c = text->data[0];
    if (document->in_string) {
        take_string(document, text);
    } else if (document->depth > 0 && is_in_word(c)) {
        take_word(document, text);
    } else {
        *text = text_after(*text, 1);
        if (document->depth == 0 && c != '{') {
            document->depth = document->in_array = c == '[';
            document->is_broken =
                c != '[' && !is_space(c) && !text_contains(text_of(BYTE_ORDER_MARK), c);
        } else if (!is_space(c)) {
            take_punctuation(document, c, out);
        }
    }
    document->after_space = is_space(c);
}

void json_document_push(struct json_document *document, struct text text, struct buffer *out)
{
    while (text.length > 0 && !document->is_broken) {
        take_next(document, &text, out);
    }
}

/* A line that breaks off within a string is a damaged one of JSON lines. */
static bool continues_past(struct text line, bool has_newline)
{
    struct json_document document = {0};
    struct buffer ignored = {0};
    json_document_push(&document, line, &ignored);
    bool continues = document.depth > 0 && !(document.in_string && has_newline);
    json_document_release(&document);
    buffer_release(&ignored);
    return continues;
}

bool json_document_begins(struct text start)
{
    struct text line;
    text_skip(&start, BYTE_ORDER_MARK);
    text_take_while(&start, is_space);
    struct text rest = start;
    if (!text_line(&rest, &line)) {
        return false;
    }
    if (text_is(text_trim(line), "{") || text_is(text_trim(line), "[") ||
        text_is(text_trim(start), "[]")) {
        return true;
    }
    return json_is_list(line) &&
           (line.length > LINE_MAX_BYTES || continues_past(line, line.length < start.length));
}

bool json_document_check(const struct json_document *document, bool ended, struct error *err)
{
    if (document->is_broken) {
        return error_set(
            err, ERROR_INPUT,
            "the JSON document has a stray bracket, quote or word after record %" PRId64,
            document->lines);
    }
    return !ended || document->depth == 0 ||
           error_set(err, ERROR_INPUT,
                     "the JSON document is cut off after record %" PRId64 ": get a whole copy",
                     document->lines);
}

void json_document_release(struct json_document *document)
{
    buffer_release(&document->line);
    *document = (struct json_document){0};
}
