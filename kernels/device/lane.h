/* A backend's lane on any driver: one stream, and the buffers that its jobs need. Copies on one
 * lane overlap the kernels of the others. */
#pragma once

#include "kernels/backend.h"
#include "kernels/device/driver.h"

/* The stream and buffers are allocated on first use. After any failure, the lane can only be
 * destroyed. It declines text that exceeds `text_max_bytes`, repeats a trade id, or yields too many
 * ticks, bars or runs of ids. */
struct lane *device_lane_create(struct driver *driver, struct pool *pool, size_t text_max_bytes);
