/* The simplest CUDA fold, to measure against: a thread for each day, fresh allocations, and copies
 * from pageable memory. Its records must be in order of time. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Day d has the records [starts[d], starts[d + 1]). `bars` gets five doubles a day. */
cudaError_t baseline_fold(const double *records, const uint32_t *starts, uint32_t days,
                          double *bars);

#ifdef __cplusplus
}
#endif
