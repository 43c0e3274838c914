/* NVIDIA GPUs through the CUDA runtime. In a build without CUDA, every call fails and says so. */
#pragma once

#include "kernels/device/driver.h"

struct cuda_device {
    char name[96];
    int major, minor;
    int multiprocessors;
    int clock_khz;
    int l2_bytes;
    size_t memory_bytes, shared_bytes_per_block, shared_bytes_per_multiprocessor;
    int threads_per_block, threads_per_multiprocessor;
    int block_limits[3], grid_limits[3];
};

/* Fails, with the reason, unless there is at least one. */
MUST_USE bool cuda_count_devices(int *count, struct error *err);
MUST_USE bool cuda_describe(int index, struct cuda_device *out, struct error *err);

/* Starts the runtime on a device, and checks that the kernels can run there. */
MUST_USE bool cuda_driver_create(int index, struct driver **out, struct error *err);
