#include "model/amendment.h"

#include <stdlib.h>

#include "base/memory.h"

struct listed_amendment {
    struct amendment amendment;
    size_t text_offset;
};

void amendments_add(struct amendments *list, const struct amendment *amendment)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = (struct listed_amendment){*amendment, list->texts.length};
    for (int i = 0; i < AMENDMENT_TEXTS; i++) {
        if (amendment->texts[i].length > 0) {
            buffer_append_text(&list->texts, amendment->texts[i]);
        }
    }
}

struct amendment amendments_get(const struct amendments *list, size_t position)
{
    struct amendment amendment = list->items[position].amendment;
    const char *at = buffer_string(&list->texts) + list->items[position].text_offset;
    for (int i = 0; i < AMENDMENT_TEXTS; at += amendment.texts[i++].length) {
        amendment.texts[i].data = at;
    }
    return amendment;
}

size_t amendments_bytes(const struct amendments *list)
{
    return list->count * sizeof *list->items + list->texts.length;
}

void amendments_release(struct amendments *list)
{
    free(list->items);
    buffer_release(&list->texts);
    *list = (struct amendments){0};
}
