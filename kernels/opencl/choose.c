#include "kernels/opencl/opencl.h"

/* Usable GPUs come first, then other usable devices. An unusable GPU is next, so that the error
 * names it if nothing is usable. */
static int preference(const struct opencl_device *device, bool gpu_only)
{
    bool usable = device->lack == NULL && (device->is_gpu || !gpu_only);
    return 2 * usable + device->is_gpu;
}

static size_t find_best(const struct opencl_devices *devices, bool gpu_only)
{
    size_t best = 0;
    for (size_t i = 1; i < devices->count; i++) {
        if (preference(&devices->items[i], gpu_only) >
            preference(&devices->items[best], gpu_only)) {
            best = i;
        }
    }
    return best;
}

bool opencl_choose(const struct opencl_devices *devices, int wanted, bool gpu_only, size_t *index,
                   struct error *err)
{
    if (devices->count == 0) {
        *err = devices->why_none;
        return false;
    }
    *index = wanted < 0 ? find_best(devices, gpu_only) : (size_t)wanted;
    if (*index >= devices->count) {
        return error_set(err, ERROR_DEVICE, "there is no OpenCL device %d; the last is %zu", wanted,
                         devices->count - 1);
    }
    const struct opencl_device *device = &devices->items[*index];
    const char *lack = gpu_only && !device->is_gpu ? "is not a GPU" : device->lack;
    return lack == NULL ||
           error_set(err, ERROR_DEVICE, "OpenCL device %zu (%s) %s", *index, device->name, lack);
}
