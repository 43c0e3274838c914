/* The text kernel: finds lines, reads each with the scan rule, and gives equal names one id. */
#pragma once

#include "kernels/device/id_runs.h"

constexpr int PARSE_THREADS = 256;
constexpr int THREAD_BYTES = 32;
constexpr int TILE_BYTES = PARSE_THREADS * THREAD_BYTES;

static __device__ __forceinline__ void hand_back(const device_job &job, uint32_t offset)
{
    job.handed_back[atomicAdd(&job.tally->handed_back, 1)] = offset;
}

/* A slot holds the offset and length of a name's first copy to be inserted. The slot's index is
 * that name's id. */
static __device__ uint32_t intern(const device_job &job, const char *name, uint32_t length)
{
    uint32_t hash = length;
    for (uint32_t i = 0; i < length; i++) {
        hash = (hash ^ (uint8_t)name[i]) * 0x01000193;
    }
    uint32_t own = (uint32_t)(name - job.input) << SYMBOL_LENGTH_BITS | length;
    for (uint32_t at = hash ^ hash >> 15;; at++) {
        uint32_t *slot = &job.symbols[at & job.table_mask];
        uint32_t place = __ldcg(slot);
        if (place == 0 && (place = atomicCAS(slot, 0, own)) == 0) {
            place = own;
        }
        const char *other = job.input + (place >> SYMBOL_LENGTH_BITS);
        bool same = place % (1 << SYMBOL_LENGTH_BITS) == length;
        for (uint32_t i = 0; same && i < length; i++) {
            same = other[i] == name[i];
        }
        if (same) {
            return at & job.table_mask;
        }
    }
}

/* Bit i is set where a line starts at `offset` + i. */
static __device__ __forceinline__ uint32_t find_line_starts(const device_job &job, uint32_t offset)
{
    const uint4 *at = reinterpret_cast<const uint4 *>(job.input + offset);
    uint4 halves[2] = {__ldg(at), __ldg(at + 1)};
    const uint32_t *words = reinterpret_cast<const uint32_t *>(halves);
    uint32_t newlines = 0;
    for (int i = 0; i < THREAD_BYTES / 4; i++) {
        uint32_t matches = __vcmpeq4(words[i], 0x0a0a0a0a) & 0x01010101;
        newlines |= (matches * 0x10204080 >> 28) << 4 * i; /* Gathers the four flags. */
    }
    uint32_t starts = newlines << 1 | (offset == 0 || job.input[offset - 1] == '\n');
    return job.count - offset >= THREAD_BYTES ? starts
                                              : starts & ((1U << (job.count - offset)) - 1);
}

/* A block lists the lines that start in its tile, and then distributes them evenly among its
 * threads. Ticks are written in any order; their ranks record the input order. */
static __global__ void __launch_bounds__(PARSE_THREADS)
    parse_lines(const __grid_constant__ device_job job)
{
    __shared__ uint16_t starts[TILE_BYTES];
    __shared__ uint32_t line_count, first_tick;
    if (threadIdx.x == 0) {
        line_count = 0;
    }
    __syncthreads();
    uint32_t tile = blockIdx.x * TILE_BYTES;
    uint32_t within = threadIdx.x * THREAD_BYTES;
    uint32_t found = tile + within < job.count ? find_line_starts(job, tile + within) : 0;
    for (uint32_t at = atomicAdd(&line_count, __popc(found)); found != 0; found &= found - 1) {
        starts[at++] = within + __ffs(found) - 1;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        first_tick = atomicAdd(&job.tally->lines, line_count);
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < line_count && first_tick + i < job.tick_capacity;
         i += PARSE_THREADS) {
        uint32_t offset = tile + starts[i];
        scanned_tick line;
        if (!scan_line(&job.plan, job.input + offset, &line)) {
            line.tick.symbol = NO_TICK;
            hand_back(job, offset);
        } else if (line.symbol != nullptr) {
            line.tick.symbol = intern(job, line.symbol, line.symbol_bytes);
        }
        if (!job_gathers_ids(&job)) {
            line.tick.rank = job.plan.first_rank + offset;
        }
        job.ticks[first_tick + i] = line.tick;
    }
}
