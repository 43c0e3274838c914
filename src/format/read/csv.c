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

enum csv_fault csv_split(struct text line, char delimiter, struct csv_row *row)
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
                return CSV_OPEN_QUOTE;
            }
            at = skip_padding(at, end, delimiter);
            if (at < end && *at != delimiter) {
                return CSV_STRAY_QUOTE;
            }
        } else {
            while (at < end && *at != delimiter) {
                at++;
            }
            field = text_between(start, at);
        }
        row->fields[row->count++] = text_trim(field);
        if (at == end) {
            return CSV_OK;
        }
    }
    return CSV_TOO_MANY_FIELDS;
}

const char *csv_fault_text(enum csv_fault fault)
{
    static const char *const texts[] = {
        [CSV_OK] = "well formed",
        [CSV_OPEN_QUOTE] = "a quote is not closed on its line",
        [CSV_STRAY_QUOTE] = "text follows a closing quote",
        [CSV_TOO_MANY_FIELDS] = "more than 256 fields",
    };
    return texts[fault];
}
