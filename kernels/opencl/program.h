/* The host side of the OpenCL kernels: building them, and planning the launches for a job. */
#pragma once

#include "kernels/opencl/check.h"
#include "kernels/opencl/opencl.h"

enum kernel_id {
    KERNEL_LINES,
    KERNEL_RECORDS,
    KERNEL_LINK,
    KERNEL_FOLD,
    KERNEL_ID_EDGES,
    KERNEL_COUNT
};

/* A kernel keeps its arguments, so each stream needs its own. */
struct kernel {
    cl_kernel handle;
    size_t group_items;
    size_t groups_max; /* Enough to fill the device. */
};

struct kernel_launch {
    enum kernel_id kernel;
    size_t items; /* At most. */
};

#define LAUNCHES_MAX 4

/* After a failure, which quotes the compiler, `out` may still need releasing. */
MUST_USE bool program_build(cl_context context, cl_device_id device, cl_program *out,
                            struct error *err);

/* After a failure, the handle may still need releasing. */
MUST_USE bool program_make_kernel(cl_program program, const struct opencl_device *device,
                                  enum kernel_id id, struct kernel *out, struct error *err);

/* Fills `launches`, and returns their number. */
size_t program_launches(const struct device_job *job, struct kernel_launch launches[LAUNCHES_MAX]);

/* How many work-items to start. */
size_t program_work_size(const struct kernel *kernel, size_t items);
