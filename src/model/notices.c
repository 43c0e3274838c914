#include "model/notices.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/fingerprint.h"

void notices_add(struct notices *notices, enum notice_kind kind, const char *subject,
                 const char *format, ...)
{
    uint64_t hash = fingerprint_hash(text_of(subject));
    for (size_t i = 0; i < notices->count; i++) {
        if (notices->items[i].kind == kind && notices->items[i].subject == hash) {
            return;
        }
    }
    if (notices->count < NOTICES_MAX) {
        char text[sizeof(struct error){0}.text];
        FORMAT_INTO(text, format);
        notices->items[notices->count++] =
            (struct notice){kind, hash, memory_string(text, strlen(text))};
    }
}

void notices_add_lines(struct notices *notices, struct text lines)
{
    for (struct text line; text_line(&lines, &line);) {
        notices_add(notices, NOTICE_LAYOUT, SHOWN(line), "%.*s", TEXT_ARGS(line));
    }
}

void notices_truncate(struct notices *notices, size_t count)
{
    while (notices->count > count) {
        free(notices->items[--notices->count].text);
    }
}
