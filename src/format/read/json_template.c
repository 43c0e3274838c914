#include "format/read/json_template.h"
#include "kernels/pattern.h"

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
        at = skip_value(field->quoted ? VALUE_STRING : VALUE_BARE, start, end);
        if (at == NULL) {
            return false;
        }
        bool is_null = !field->quoted && *start == 'n';
        values[i] = text_between(start, is_null ? start : at);
    }
    if (!text_equal(text_between(at, end), template->after)) {
        return false;
    }
    for (size_t i = 0; i < template->count; i++) {
        sink.take(sink.context, template->fields[i].key, values[i]);
    }
    return true;
}
