#include "kernels/opencl/opencl.h"

struct opencl_devices opencl_list_devices(void)
{
    return (struct opencl_devices){
        .why_none = {ERROR_DEVICE, "this candled was built without OpenCL"}};
}

bool opencl_driver_create(int wanted, bool gpu_only, struct driver **out, struct error *err)
{
    (void)wanted, (void)gpu_only, (void)out;
    *err = opencl_list_devices().why_none;
    return false;
}
