/* Devices of any maker through OpenCL 1.2. A build without OpenCL has none, and says so. The first
 * call loads every vendor's runtime, which takes time. */
#pragma once

#include "kernels/device/driver.h"

#define OPENCL_DIMENSIONS_MAX 16
#define OPENCL_LIMIT_COUNT 23

struct opencl_limit {
    const char *name; /* "cache_line_bytes" */
    uint64_t value;
};

struct opencl_device {
    void *id; /* Its cl_device_id. */
    char name[96], vendor[96], platform[96], version[96], driver_version[96];
    const char *type; /* "cpu", "gpu", "accelerator" or "custom" */
    const char *lack; /* Why the kernels cannot run there, as in "has no doubles"; or NULL. */
    bool is_gpu, has_doubles, has_images;
    uint64_t compute_units, clock_mhz, memory_bytes, allocation_max_bytes, group_max_items;
    size_t dimensions, item_sizes[OPENCL_DIMENSIONS_MAX];
    struct opencl_limit limits[OPENCL_LIMIT_COUNT]; /* Those above, and the rest, for listing. */
};

/* Of all platforms. A device's number is its index. */
struct opencl_devices {
    struct opencl_device *items; /* Released with free(). */
    size_t count;
    struct error why_none;
};

struct opencl_devices opencl_list_devices(void);

/* The device numbered `wanted`. If that is negative, the first GPU that can run the kernels, or
 * else, unless `gpu_only`, the first other device that can. A refusal names the device. */
MUST_USE bool opencl_choose(const struct opencl_devices *devices, int wanted, bool gpu_only,
                            size_t *index, struct error *err);

/* Builds the kernels for the device that opencl_choose() gives. */
MUST_USE bool opencl_driver_create(int wanted, bool gpu_only, struct driver **out,
                                   struct error *err);
