/* measurement[,tag=value]... field=value[,field=value]... [timestamp] */
#include "format/read/keyed.h"

struct cursor {
    const char *at, *end;
    char *spare;
};

enum token { TOKEN_VALUE, TOKEN_KEY, TOKEN_STRING };

static inline bool ends(char c, enum token token)
{
    return token == TOKEN_STRING ? c == '"'
                                 : c == ',' || c == ' ' || (token == TOKEN_KEY && c == '=');
}

static struct text take_escaped(struct cursor *cursor, enum token token)
{
    const char *copy = cursor->spare;
    for (; cursor->at < cursor->end && !ends(*cursor->at, token); cursor->at++) {
        if (*cursor->at == '\\' && cursor->end - cursor->at > 1 &&
            (cursor->at[1] == '\\' ||
             ends(cursor->at[1], token == TOKEN_STRING ? token : TOKEN_KEY))) {
            cursor->at++;
        }
        *cursor->spare++ = *cursor->at;
    }
    return text_between(copy, cursor->spare);
}

static inline struct text take(struct cursor *cursor, enum token token)
{
    const char *start = cursor->at;
    const char *at = start;
    for (; at < cursor->end && !ends(*at, token); at++) {
        if (*at == '\\') {
            return take_escaped(cursor, token);
        }
    }
    cursor->at = at;
    return text_between(start, at);
}

static inline bool skip(struct cursor *cursor, char c)
{
    bool found = cursor->at < cursor->end && *cursor->at == c;
    cursor->at += found;
    return found;
}

static bool skip_spaces(struct cursor *cursor)
{
    bool found = false;
    while (skip(cursor, ' ')) {
        found = true;
    }
    return found;
}

static bool take_field_value(struct cursor *cursor, struct text *value)
{
    if (skip(cursor, '"')) {
        *value = take(cursor, TOKEN_STRING);
        return skip(cursor, '"');
    }
    *value = take(cursor, TOKEN_VALUE);
    if (value->length > 1 && is_digit(value->data[value->length - 2])) {
        char type = value->data[value->length - 1]; /* Integer, unsigned, or QuestDB's times. */
        value->length -= type == 'i' || type == 'u' || type == 't' || type == 'n';
    }
    return value->length > 0;
}

const char *line_protocol_parse(struct text line, char spare[LINE_MAX_BYTES],
                                struct keyed_sink sink)
{
    line = text_trim(line);
    struct cursor cursor = {line.data, text_end(line), spare};
    struct text value = take(&cursor, TOKEN_VALUE);
    if (value.length == 0) {
        return "not line protocol: no measurement";
    }
    sink.take(sink.context, text_of(KEY_MEASUREMENT), value);
    while (skip(&cursor, ',')) {
        struct text key = take(&cursor, TOKEN_KEY);
        if (key.length == 0 || !skip(&cursor, '=')) {
            return "not line protocol: a tag is not key=value";
        }
        sink.take(sink.context, key, take(&cursor, TOKEN_VALUE));
    }
    skip_spaces(&cursor);
    do {
        struct text key = take(&cursor, TOKEN_KEY);
        if (key.length == 0 || !skip(&cursor, '=') || !take_field_value(&cursor, &value)) {
            return "not line protocol: a field is not key=value";
        }
        sink.take(sink.context, key, value);
    } while (skip(&cursor, ','));
    if (skip_spaces(&cursor)) {
        sink.take(sink.context, text_of(KEY_TIMESTAMP), take(&cursor, TOKEN_VALUE));
    }
    return cursor.at == cursor.end ? NULL : "not line protocol: text follows the fields";
}

static void ignore_value(void *context, struct text key, struct text value)
{
    (void)context, (void)key, (void)value;
}

bool line_protocol_is_valid(struct text line, char spare[LINE_MAX_BYTES])
{
    return line.length <= LINE_MAX_BYTES &&
           line_protocol_parse(line, spare, (struct keyed_sink){ignore_value}) == NULL;
}
