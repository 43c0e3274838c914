/* The few calls that a device's runtime must offer. Any thread may make them, each with a stream of
 * its own. Calls on a stream run in order, and may return before they have run. */
#pragma once

#include "base/error.h"
#include "kernels/device/job.h"

struct driver {
    const char *backend;  /* "cuda" or "opencl" */
    char device_name[96]; /* "NVIDIA H200" */

    bool (*pin)(struct driver *driver, void *host, size_t bytes, struct error *err);
    void (*unpin)(struct driver *driver, void *host); /* Only after a pin that worked. */
    bool (*allocate)(struct driver *driver, size_t bytes, void **out, struct error *err);
    void (*release)(struct driver *driver, void *memory);

    bool (*stream_create)(struct driver *driver, void **out, struct error *err);
    void (*stream_destroy)(void *stream); /* Waits for it first. */
    bool (*upload)(void *stream, void *to, const void *from, size_t bytes, struct error *err);
    bool (*download)(void *stream, void *to, const void *from, size_t bytes, struct error *err);
    bool (*clear)(void *stream, void *memory, size_t bytes, struct error *err);
    bool (*launch)(void *stream, const struct device_job *job, struct error *err);
    bool (*wait)(void *stream, struct error *err);

    void (*destroy)(struct driver *driver);
};
