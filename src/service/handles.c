#include "service/handles.h"

#include <stdlib.h>

#include "base/memory.h"

struct closing_handles {
    void *owner;
    int count;
};

static void on_closed(uv_handle_t *handle)
{
    struct closing_handles *closing = handle->data;
    if (--closing->count == 0) {
        free(closing->owner);
        free(closing);
    }
}

void handles_close(void *owner, void *const *handles)
{
    struct closing_handles *closing = memory_new(1, sizeof *closing);
    closing->owner = owner;
    do {
        uv_handle_t *handle = handles[closing->count++];
        handle->data = closing;
        uv_close(handle, on_closed);
    } while (handles[closing->count] != NULL);
}
