#include "format/read/json_template.h"

void json_template_begin(struct json_template *template, struct text line)
{
    template->usable = false;
    template->count = template->used = 0;
    template->unread = line;
}

static bool keep(struct json_template *template, struct text text, struct text *kept)
{
    if (text.length > sizeof template->bytes - template->used) {
        return false;
    }
    *kept = (struct text){memcpy(template->bytes + template->used, text.data, text.length),
                          text.length};
    template->used += text.length;
    return true;
}

void json_template_add_value(struct json_template *template, struct text key, struct text value,
                             bool quoted)
{
    struct text unread = template->unread;
    template->unread = (struct text){0};
    if (unread.data == NULL || value.data == NULL || template->count == JSON_TEMPLATE_VALUES_MAX) {
        return;
    }
    struct template_field *field = &template->fields[template->count++];
    field->quoted = quoted;
    if (keep(template, text_between(unread.data, value.data), &field->before) &&
        keep(template, key, &field->key)) {
        template->unread = text_between(text_end(value), text_end(unread));
    }
}

void json_template_end(struct json_template *template)
{
    template->usable =
        template->unread.data != NULL &&keep(template, template->unread, &template->after);
}

/* These return the end of the value at `at`, or NULL. */
static const char *skip_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at == start ? NULL : at;
}

static const char *skip_number(const char *at, const char *end)
{
    at += at < end && *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    return at != NULL && at < end && *at == '.' ? skip_digits(at + 1, end) : at;
}

static const char *skip_unquoted(const char *at, const char *end)
{
    struct text rest = text_between(at, end);
    if (at != end && *at > '9') {
        return text_skip(&rest, "true") || text_skip(&rest, "false") ? rest.data : NULL;
    }
    return skip_number(at, end);
}

static const char *skip_string(const char *at, const char *end)
{
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ') {
        at++;
    }
    return at;
}

bool json_template_match(const struct json_template *template, struct text line,
                         struct keyed_sink sink)
{
    struct text values[JSON_TEMPLATE_VALUES_MAX];
    const char *at = line.data;
    const char *end = text_end(line);
    if (!template->usable) {
        return false;
    }
    for (size_t i = 0; i < template->count; i++) {
        const struct template_field *field = &template->fields[i];
        if ((size_t)(end - at) < field->before.length ||
            memcmp(at, field->before.data, field->before.length) != 0) {
            return false;
        }
        const char *start = at + field->before.length;
        at = field->quoted ? skip_string(start, end) : skip_unquoted(start, end);
        if (at == NULL) {
            return false;
        }
        values[i] = text_between(start, at);
    }
    if (!text_equal(text_between(at, end), template->after)) {
        return false;
    }
    for (size_t i = 0; i < template->count; i++) {
        sink.take(sink.context, template->fields[i].key, values[i]);
    }
    return true;
}
