/* A backend's lane on any driver: one stream, and the buffers that its jobs need. Copies on one
 * lane overlap the kernels of the others. */
#pragma once

#include "kernels/backend.h"
#include "kernels/device/driver.h"

/* It takes its stream and buffers at first use. After any failure it can only be destroyed. A text
 * of over `text_max_bytes`, or one that makes too many ticks or bars, is declined. */
struct lane *device_lane_create(struct driver *driver, struct pool *pool, size_t text_max_bytes);
