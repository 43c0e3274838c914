#include "kernels/opencl/check.h"

#include <string.h>

/* Describes the statuses that an operator can act on. OpenCL has no strerror(). */
static const char *meaning_of(cl_int status)
{
    switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
        return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "out of device memory";
    case CL_OUT_OF_RESOURCES:
        return "the device failed or ran out of resources";
    case CL_OUT_OF_HOST_MEMORY:
        return "out of host memory";
    case CL_BUILD_PROGRAM_FAILURE:
        return "the kernels do not compile";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return "a copy or a kernel failed";
    default:
        return "failed";
    }
}

bool opencl_check(cl_int status, const char *call, struct error *err)
{
    return status == CL_SUCCESS ||
           error_set(err, ERROR_DEVICE, "%.*s: %s (status %d)", (int)strcspn(call, "("), call,
                     meaning_of(status), status);
}
