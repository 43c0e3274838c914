#include <assert.h>

#include "base/memory.h"
#include "base/text.h"
#include "kernels/opencl/check.h"
#include "kernels/opencl/opencl.h"

#include <CL/cl_ext.h>

#define PLATFORMS_MAX 32
#define PLATFORM_DEVICES_MAX 64
#define ANSWER_MAX_BYTES 1024

static const struct {
    const char *name;
    cl_device_info query;
} limits[] = {
    {"compute_units", CL_DEVICE_MAX_COMPUTE_UNITS},
    {"clock_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY},
    {"work_item_dimensions", CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS},
    {"work_group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE},
    {"address_bits", CL_DEVICE_ADDRESS_BITS},
    {"global_memory_bytes", CL_DEVICE_GLOBAL_MEM_SIZE},
    {"cache_bytes", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE},
    {"cache_line_bytes", CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE},
    {"local_memory_bytes", CL_DEVICE_LOCAL_MEM_SIZE},
    {"largest_allocation_bytes", CL_DEVICE_MAX_MEM_ALLOC_SIZE},
    {"constant_buffer_bytes", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE},
    {"constant_arguments", CL_DEVICE_MAX_CONSTANT_ARGS},
    {"parameter_bytes", CL_DEVICE_MAX_PARAMETER_SIZE},
    {"image_read_arguments", CL_DEVICE_MAX_READ_IMAGE_ARGS},
    {"image_write_arguments", CL_DEVICE_MAX_WRITE_IMAGE_ARGS},
    {"image_2d_width", CL_DEVICE_IMAGE2D_MAX_WIDTH},
    {"image_2d_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT},
    {"image_3d_width", CL_DEVICE_IMAGE3D_MAX_WIDTH},
    {"image_3d_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT},
    {"image_3d_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH},
    {"image_buffer_pixels", CL_DEVICE_IMAGE_MAX_BUFFER_SIZE},
    {"image_array_size", CL_DEVICE_IMAGE_MAX_ARRAY_SIZE},
    {"samplers", CL_DEVICE_MAX_SAMPLERS},
};
static_assert(COUNT_OF(limits) == OPENCL_LIMIT_COUNT, "a device has room for each limit");

/* Of 32 or 64 bits; 0 if the device does not say. */
static uint64_t query_number(cl_device_id id, cl_device_info query)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } answer = {.wide = 0};
    size_t bytes = 0;
    clGetDeviceInfo(id, query, sizeof answer, &answer, &bytes);
    return bytes == sizeof answer.narrow ? answer.narrow : answer.wide;
}

static void query_text(cl_device_id id, cl_device_info query, char *out, size_t out_bytes)
{
    char answer[ANSWER_MAX_BYTES] = "";
    clGetDeviceInfo(id, query, sizeof answer - 1, answer, NULL);
    text_show(text_trim(text_of(answer)), out, out_bytes);
}

static const char *why_unusable(const struct opencl_device *device)
{
    if (!device->has_doubles) {
        return "has no doubles";
    }
    if (strcmp(device->version, "OpenCL 1.2") < 0) {
        return "is older than OpenCL 1.2";
    }
    if (query_number(device->id, CL_DEVICE_ADDRESS_BITS) != 8 * sizeof(void *) ||
        !query_number(device->id, CL_DEVICE_ENDIAN_LITTLE)) {
        return "differs from the host in address size or byte order";
    }
    if (!query_number(device->id, CL_DEVICE_COMPILER_AVAILABLE)) {
        return "has no compiler";
    }
    return query_number(device->id, CL_DEVICE_AVAILABLE) ? NULL : "is not available";
}

/* A simulator claims every type, and is a CPU. */
static const char *name_type(cl_device_type type)
{
    return type & CL_DEVICE_TYPE_CPU           ? "cpu"
           : type & CL_DEVICE_TYPE_GPU         ? "gpu"
           : type & CL_DEVICE_TYPE_ACCELERATOR ? "accelerator"
                                               : "custom";
}

static struct opencl_device describe(cl_platform_id platform, cl_device_id id)
{
    struct opencl_device device = {
        .id = id,
        .type = name_type(query_number(id, CL_DEVICE_TYPE)),
        .has_doubles = query_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .has_images = query_number(id, CL_DEVICE_IMAGE_SUPPORT) != 0,
        .compute_units = query_number(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .clock_mhz = query_number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY),
        .memory_bytes = query_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .allocation_max_bytes = query_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .group_max_items = query_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .dimensions =
            MIN(query_number(id, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), OPENCL_DIMENSIONS_MAX),
    };
    char platform_name[ANSWER_MAX_BYTES] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    text_show(text_of(platform_name), device.platform, sizeof device.platform);
    query_text(id, CL_DEVICE_NAME, device.name, sizeof device.name);
    query_text(id, CL_DEVICE_VENDOR, device.vendor, sizeof device.vendor);
    query_text(id, CL_DEVICE_VERSION, device.version, sizeof device.version);
    query_text(id, CL_DRIVER_VERSION, device.driver_version, sizeof device.driver_version);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof device.item_sizes, device.item_sizes,
                    NULL);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        device.limits[i] = (struct opencl_limit){limits[i].name, query_number(id, limits[i].query)};
    }
    device.is_gpu = strcmp(device.type, "gpu") == 0;
    device.lack = why_unusable(&device);
    return device;
}

/* A platform that fails does not hide the others. */
static void add_platform(struct opencl_devices *devices, size_t *capacity, cl_platform_id platform)
{
    cl_device_id ids[PLATFORM_DEVICES_MAX];
    cl_uint count;
    cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, PLATFORM_DEVICES_MAX, ids, &count);
    if (status == CL_DEVICE_NOT_FOUND ||
        !opencl_check(status, "clGetDeviceIDs", &devices->why_none)) {
        return;
    }
    for (cl_uint i = 0; i < MIN(count, PLATFORM_DEVICES_MAX); i++) {
        RESERVE(devices->items, *capacity, devices->count + 1);
        devices->items[devices->count++] = describe(platform, ids[i]);
    }
}

struct opencl_devices opencl_list_devices(void)
{
    struct opencl_devices devices = {.why_none = {ERROR_DEVICE, "there is no OpenCL device"}};
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_uint count;
    size_t capacity = 0;
    cl_int status = clGetPlatformIDs(PLATFORMS_MAX, platforms, &count);
    if (status == CL_PLATFORM_NOT_FOUND_KHR) {
        error_set(&devices.why_none, ERROR_DEVICE, "no OpenCL platform is installed");
    } else if (opencl_check(status, "clGetPlatformIDs", &devices.why_none)) {
        for (cl_uint i = 0; i < MIN(count, PLATFORMS_MAX); i++) {
            add_platform(&devices, &capacity, platforms[i]);
        }
    }
    return devices;
}
