#include "format/read/json_template.h"

void skeleton_begin(struct skeleton *skeleton, struct text line)
{
    skeleton->usable = false;
    skeleton->count = skeleton->used = 0;
    skeleton->unread = line;
}

static bool keep(struct skeleton *skeleton, struct text text, struct text *kept)
{
    if (text.length > sizeof skeleton->bytes - skeleton->used) {
        return false;
    }
    *kept = (struct text){memcpy(skeleton->bytes + skeleton->used, text.data, text.length),
                          text.length};
    skeleton->used += text.length;
    return true;
}

void skeleton_note(struct skeleton *skeleton, struct text key, struct text value, bool quoted)
{
    struct text unread = skeleton->unread;
    skeleton->unread = (struct text){0};
    if (unread.data == NULL || value.data == NULL || skeleton->count == SKELETON_VALUES_MAX) {
        return;
    }
    struct joint *joint = &skeleton->joints[skeleton->count++];
    joint->quoted = quoted;
    if (keep(skeleton, text_between(unread.data, value.data), &joint->before) &&
        keep(skeleton, key, &joint->key)) {
        skeleton->unread = text_between(text_end(value), text_end(unread));
    }
}

void skeleton_end(struct skeleton *skeleton)
{
    skeleton->usable =
        skeleton->unread.data != NULL && keep(skeleton, skeleton->unread, &skeleton->after);
}

/* These return the end of the value at `at`, or NULL. */
static const char *pass_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at == start ? NULL : at;
}

static const char *pass_number(const char *at, const char *end)
{
    at += at < end && *at == '-';
    at = at < end && *at == '0' ? at + 1 : pass_digits(at, end);
    return at != NULL && at < end && *at == '.' ? pass_digits(at + 1, end) : at;
}

static const char *pass_bare(const char *at, const char *end)
{
    struct text rest = text_between(at, end);
    if (at<end && * at> '9') {
        return text_skip(&rest, "true") || text_skip(&rest, "false") ? rest.data : NULL;
    }
    return pass_number(at, end);
}

static const char *pass_string(const char *at, const char *end)
{
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ') {
        at++;
    }
    return at;
}

bool skeleton_match(const struct skeleton *skeleton, struct text line, struct keyed_sink sink)
{
    struct text values[SKELETON_VALUES_MAX];
    const char *at = line.data;
    const char *end = text_end(line);
    if (!skeleton->usable) {
        return false;
    }
    for (size_t i = 0; i < skeleton->count; i++) {
        const struct joint *joint = &skeleton->joints[i];
        if ((size_t)(end - at) < joint->before.length ||
            memcmp(at, joint->before.data, joint->before.length) != 0) {
            return false;
        }
        const char *start = at + joint->before.length;
        at = joint->quoted ? pass_string(start, end) : pass_bare(start, end);
        if (at == NULL) {
            return false;
        }
        values[i] = text_between(start, at);
    }
    if (!text_equal(text_between(at, end), skeleton->after)) {
        return false;
    }
    for (size_t i = 0; i < skeleton->count; i++) {
        sink.take(sink.context, skeleton->joints[i].key, values[i]);
    }
    return true;
}
