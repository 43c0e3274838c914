/* RULE marks an inline function that is compiled from the same source for the host, CUDA and
 * OpenCL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RULE static __host__ __device__ __forceinline__
#else
#define RULE static inline __attribute__((always_inline, unused))
#endif

/* opencl/prelude.cl overrides these. In OpenCL C, pointers into device memory need an address space
 * qualifier, and functions cannot have static variables. */
#ifndef GLOBAL
#define GLOBAL
#define RULE_TABLE static const
#endif

#define SECOND_NS INT64_C(1000000000)
#define DAY_S INT64_C(86400)
#define DAY_NS (DAY_S * SECOND_NS)

/* Division that rounds down, so that times before 1970 fall in the right bar. divisor > 0. */
RULE int64_t floor_div(int64_t value, int64_t divisor)
{
    int64_t quotient = value / divisor;
    return quotient - (quotient * divisor > value);
}

RULE int64_t floor_mod(int64_t value, int64_t divisor)
{
    return value - floor_div(value, divisor) * divisor;
}

RULE int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}
