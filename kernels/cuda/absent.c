#include "kernels/cuda/cuda.h"

static bool absent(struct error *err)
{
    return error_set(err, ERROR_DEVICE, "this candled was built without CUDA");
}

bool cuda_count_devices(int *count, struct error *err)
{
    *count = 0;
    return absent(err);
}

bool cuda_describe(int index, struct cuda_device *out, struct error *err)
{
    (void)index, (void)out;
    return absent(err);
}

bool cuda_driver_create(int index, struct driver **out, struct error *err)
{
    (void)index, (void)out;
    return absent(err);
}
