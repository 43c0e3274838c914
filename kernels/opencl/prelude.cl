/* Stands in for the standard headers that the rules include, in OpenCL C 1.2. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* A fused multiply-add rounds once where the other backends round twice. */
#pragma OPENCL FP_CONTRACT OFF

#define GLOBAL __global
#define RULE_TABLE const

/* Macros, since some compilers have these as types already. */
#define uint8_t uchar
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong

#define INT64_C(digits) digits##L
#define UINT64_C(digits) digits##UL
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT32_MAX UINT_MAX

/* A plain zero suits every address space. */
#undef NULL
#define NULL 0
