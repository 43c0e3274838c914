/* Preloaded by test_devices.py, to pass PoCL's devices off as others and to make them fail.
 *
 * $DISGUISE_0, $DISGUISE_1 and so on hold words for each device: gpu, single (no doubles), narrow
 * (work-groups of 3), small (allocations of 1 MiB). Waits fail from number $DISGUISE_FAILING_WAIT
 * on. Each search for platforms is noted on standard error. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define DEVICES_MAX 8
#define NARROW_ITEMS 3

static bool poses_as(cl_device_id device, const char *word)
{
    cl_platform_id platform;
    cl_device_id devices[DEVICES_MAX];
    cl_uint count = 0;
    REAL(clGetPlatformIDs)(1, &platform, NULL);
    REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, DEVICES_MAX, devices, &count);
    for (cl_uint i = 0; i < count && i < DEVICES_MAX; i++) {
        char name[32];
        snprintf(name, sizeof name, "DISGUISE_%u", i);
        const char *words = getenv(name);
        if (devices[i] == device && words != NULL) {
            return strstr(words, word) != NULL;
        }
    }
    return false;
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    fputs("OpenCL was asked for its platforms\n", stderr);
    return REAL(clGetPlatformIDs)(num_entries, platforms, num_platforms);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    static const struct {
        const char *word;
        cl_device_info query;
        cl_ulong answer;
    } lies[] = {
        {"gpu", CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU},
        {"single", CL_DEVICE_DOUBLE_FP_CONFIG, 0},
        {"narrow", CL_DEVICE_MAX_WORK_GROUP_SIZE, NARROW_ITEMS},
        {"small", CL_DEVICE_MAX_MEM_ALLOC_SIZE, 1 << 20},
    };
    cl_int status = REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                          param_value_size_ret);
    for (size_t i = 0; i < sizeof lies / sizeof *lies; i++) {
        if (param_name == lies[i].query && param_value != NULL && poses_as(device, lies[i].word)) {
            memcpy(param_value, &lies[i].answer, sizeof lies[i].answer);
        }
    }
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    cl_device_id device;
    REAL(clGetCommandQueueInfo)(command_queue, CL_QUEUE_DEVICE, sizeof(void *), &device, NULL);
    if (poses_as(device, "narrow") && local_work_size[0] > NARROW_ITEMS) {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    static atomic_long waits;
    const char *failing = getenv("DISGUISE_FAILING_WAIT");
    return failing != NULL && ++waits >= strtol(failing, NULL, 10)
               ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
               : REAL(clWaitForEvents)(num_events, event_list);
}
