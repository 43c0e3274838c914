/* Keeps buffers for reuse, since pinning or allocating device memory costs more than a batch. It
 * holds no more buffers than were ever in use at once. Thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct driver;

enum memory_kind {
    MEMORY_HOST,
    MEMORY_PINNED, /* Host memory that a device can copy from directly, if it could be pinned. */
    MEMORY_DEVICE,
};

struct pool_counts {
    int64_t hits, misses;
};

struct pool;

/* Without a driver, all memory is plain host memory. */
struct pool *pool_create(struct driver *driver);

/* Every buffer must have been given back. */
void pool_destroy(struct pool *pool);

/* Only MEMORY_DEVICE can give NULL. Contents are left over from the last use. */
void *pool_take(struct pool *pool, enum memory_kind kind, size_t bytes, struct error *err);

/* Accepts NULL. */
void pool_give(struct pool *pool, void *buffer);

/* Frees the spare buffers, except those that a device knows: they are slow to make again. */
void pool_trim(struct pool *pool);

struct pool_counts pool_counts(struct pool *pool);
