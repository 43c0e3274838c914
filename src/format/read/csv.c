#include "format/read/csv.h"

static const char *skip_padding(const char *at, const char *end, char delimiter)
{
    while (at < end && (*at == ' ' || *at == '\t') && *at != delimiter) {
        at++;
    }
    return at;
}

/* `at` is just past the opening quote. Returns the place past the closing one, or NULL. */
static const char *take_quoted(const char *at, const char *end, char **spare, struct text *field)
{
    char *copy = *spare;
    for (; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            *field = text_between(copy, *spare);
            return at;
        }
        *(*spare)++ = *at;
    }
    return NULL;
}

const char *csv_split(struct text line, char delimiter, struct csv_row *row)
{
    const char *end = text_end(line);
    char *spare = row->unquoted;
    row->count = 0;
    for (const char *at = line.data; row->count < FIELDS_MAX; at++) {
        struct text field;
        const char *start = at = skip_padding(at, end, delimiter);
        at += end - at > 2 && at[0] == '=' && at[1] == '"'; /* How Excel is told "this is text". */
        if (at < end && *at == '"') {
            at = take_quoted(at + 1, end, &spare, &field);
            if (at == NULL) {
                return "a quote is not closed on its line";
            }
            at = skip_padding(at, end, delimiter);
            if (at < end && *at != delimiter) {
                return "text follows a closing quote";
            }
        } else {
            while (at < end && *at != delimiter) {
                at++;
            }
            field = text_between(start, at);
        }
        row->fields[row->count++] = text_trim(field);
        if (at == end) {
            return NULL;
        }
    }
    return "more than 256 fields";
}
