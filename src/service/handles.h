/* Freeing an object that contains libuv handles. For the loop's thread. */
#pragma once

#include <uv.h>

/* Closes the given handles, and frees `owner` once libuv has finished with all of them. Their
 * `data` is overwritten. */
#define HANDLES_CLOSE(owner, ...) handles_close(owner, (void *[]){__VA_ARGS__, NULL})

void handles_close(void *owner, void *const *handles);
