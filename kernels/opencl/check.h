/* The OpenCL API at the version that is needed, and its statuses as errors. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "base/error.h"

/* `call` is cut at its first parenthesis. */
MUST_USE bool opencl_check(cl_int status, const char *call, struct error *err);

#define CHECK(call) opencl_check(call, #call, err)
