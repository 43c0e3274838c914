/* The C interface to the CUDA kernels. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/device/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if the current device has no code in this binary. */
cudaError_t kernels_load(void);

cudaError_t kernels_launch(const struct device_job *job, int multiprocessors, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
