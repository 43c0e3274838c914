#include "baseline.h"

constexpr int THREADS = 256;

static __global__ void fold_days(const double *records, const uint32_t *starts, uint32_t days,
                                 double *bars)
{
    uint32_t day = blockIdx.x * THREADS + threadIdx.x;
    if (day >= days) {
        return;
    }
    const double *record = records + (size_t)starts[day] * 6;
    double bar[5] = {record[1], record[2], record[3], 0, 0};
    for (; record < records + (size_t)starts[day + 1] * 6; record += 6) {
        bar[1] = fmax(bar[1], record[2]);
        bar[2] = fmin(bar[2], record[3]);
        bar[3] = record[4];
        bar[4] += record[5];
    }
    memcpy(bars + (size_t)day * 5, bar, sizeof bar);
}

/* A failure stays in the runtime until it is asked for at the end. */
cudaError_t baseline_fold(const double *records, const uint32_t *starts, uint32_t days,
                          double *bars)
{
    size_t record_bytes = (size_t)starts[days] * 6 * sizeof *records;
    double *device_records, *device_bars;
    uint32_t *device_starts;
    cudaMalloc(&device_records, record_bytes);
    cudaMalloc(&device_starts, (days + 1) * sizeof *starts);
    cudaMalloc(&device_bars, days * 5 * sizeof *bars);
    cudaMemcpy(device_records, records, record_bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device_starts, starts, (days + 1) * sizeof *starts, cudaMemcpyHostToDevice);
    fold_days<<<days / THREADS + 1, THREADS>>>(device_records, device_starts, days, device_bars);
    cudaMemcpy(bars, device_bars, days * 5 * sizeof *bars, cudaMemcpyDeviceToHost);
    cudaFree(device_records);
    cudaFree(device_starts);
    cudaFree(device_bars);
    return cudaGetLastError();
}
