#include "format/read/line_joiner.h"

#include <stdlib.h>

#include "base/memory.h"
#include "format/read/csv.h"
#include "format/read/keyed.h"

struct line_joiner {
    enum format format;
    char opener; /* What stands before a quote that opens a string. */
    struct csv_row *row;
};

static bool is_well_formed(const struct line_joiner *joiner, struct text record)
{
    struct csv_row *row = joiner->row;
    return joiner->format == FORMAT_CSV
               ? csv_split(record, joiner->opener, row) == NULL
               : record.data[0] != '#' && line_protocol_is_valid(record, row->unquoted);
}

/* The first newline that is outside quotes, or NULL. */
static const char *find_end(const struct line_joiner *joiner, struct text text)
{
    bool is_csv = joiner->format == FORMAT_CSV;
    bool is_quoted = false;
    bool may_open = is_csv;
    for (const char *at = text.data; at < text_end(text); at++) {
        if (is_quoted) {
            is_quoted = *at != '"';
            may_open = is_csv; /* Two quotes stand for one. */
            at += !is_csv && *at == '\\';
        } else if (*at == '\n') {
            return at;
        } else {
            is_quoted = may_open && *at == '"';
            may_open = *at == joiner->opener || (may_open && *at == ' ');
        }
    }
    return NULL;
}

static void join(char *data, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        data[i] = (char)(data[i] == '\n' || data[i] == '\r' ? ' ' : data[i]);
    }
}

/* Returns whether anything is left. */
static bool skip_unquoted_lines(struct text *rest)
{
    const char *quote = memchr(rest->data, '"', rest->length);
    const char *newline =
        memrchr(rest->data, '\n', quote == NULL ? rest->length : (size_t)(quote - rest->data));
    *rest = newline == NULL ? *rest : text_between(newline + 1, text_end(*rest));
    return rest->length > 0;
}

struct joined_lines lines_join(enum format format, char delimiter, char *data, size_t length,
                               bool is_last)
{
    struct line_joiner joiner = {format, (char)(format == FORMAT_CSV ? delimiter : '='),
                                 memory_new_aligned(sizeof(void *), sizeof *joiner.row)};
    struct joined_lines joined = {0};
    struct text rest = {data, length};
    const char *searched = data; /* Searching the same lines again would take quadratic time. */
    for (struct text line; skip_unquoted_lines(&rest);) {
        struct text reach = {rest.data, MIN(rest.length, LINE_MAX_BYTES + 2)};
        const char *end = reach.data < searched ? memchr(reach.data, '\n', reach.length)
                                                : find_end(&joiner, reach);
        if (end == NULL && reach.length == rest.length && !is_last) {
            break;
        }
        text_line(&rest, &line);
        end = end == NULL ? text_end(reach) : end;
        struct text record = text_between(line.data, end - (end > line.data && end[-1] == '\r'));
        if (record.length <= line.length) {
            continue;
        }
        if (record.length <= LINE_MAX_BYTES && !is_well_formed(&joiner, line) &&
            is_well_formed(&joiner, record)) {
            join(data + (record.data - data), record.length);
            rest = text_between(end, data + length);
            joined.records++;
        } else {
            const char *last_break = memrchr(record.data, '\n', record.length);
            searched = last_break != NULL ? last_break : searched;
        }
    }
    free(joiner.row);
    joined.settled_bytes = length - rest.length;
    return joined;
}
