#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "kernels/cuda/cuda.h"
#include "kernels/cuda/kernels.h"

struct cuda_driver {
    struct driver driver;
    int index;
    int multiprocessors;
};

struct cuda_stream {
    const struct cuda_driver *cuda;
    cudaStream_t stream;
};

static bool check(cudaError_t status, const char *call, struct error *err)
{
    if (status == cudaSuccess) {
        return true;
    }
    cudaGetLastError(); /* Clear it, or the next launch on this thread reports it again. */
    return error_set(err, ERROR_DEVICE, "%.*s: %s", (int)strcspn(call, "("), call,
                     cudaGetErrorString(status));
}

#define CHECK(call) check(call, #call, err)

/* For tearing down, where a failure has either been reported already or costs nothing. */
#define ATTEMPT(call) check(call, #call, &(struct error){0})

/* CUDA's current device is per thread, and any thread may call the driver. */
static bool enter(const struct driver *driver, struct error *err)
{
    return CHECK(cudaSetDevice(((const struct cuda_driver *)driver)->index));
}

static bool pin(struct driver *driver, void *host, size_t bytes, struct error *err)
{
    return enter(driver, err) && CHECK(cudaHostRegister(host, bytes, cudaHostRegisterDefault));
}

static void unpin(struct driver *driver, void *host)
{
    (void)driver;
    ATTEMPT(cudaHostUnregister(host));
}

static bool allocate(struct driver *driver, size_t bytes, void **out, struct error *err)
{
    return enter(driver, err) && CHECK(cudaMalloc(out, bytes));
}

static void release(struct driver *driver, void *memory)
{
    (void)driver;
    ATTEMPT(cudaFree(memory));
}

static bool stream_create(struct driver *driver, void **out, struct error *err)
{
    cudaStream_t created;
    if (!enter(driver, err) || !CHECK(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking))) {
        return false;
    }
    struct cuda_stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct cuda_stream){(const struct cuda_driver *)driver, created};
    *out = stream;
    return true;
}

static cudaStream_t native(void *stream)
{
    return ((struct cuda_stream *)stream)->stream;
}

static void stream_destroy(void *stream)
{
    ATTEMPT(cudaStreamSynchronize(native(stream)));
    ATTEMPT(cudaStreamDestroy(native(stream)));
    free(stream);
}

static bool upload(void *stream, void *to, const void *from, size_t bytes, struct error *err)
{
    return CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, native(stream)));
}

static bool download(void *stream, void *to, const void *from, size_t bytes, struct error *err)
{
    return CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, native(stream)));
}

static bool clear(void *stream, void *memory, size_t bytes, struct error *err)
{
    return CHECK(cudaMemsetAsync(memory, 0, bytes, native(stream)));
}

static bool launch(void *stream, const struct device_job *job, struct error *err)
{
    int multiprocessors = ((struct cuda_stream *)stream)->cuda->multiprocessors;
    return CHECK(kernels_launch(job, multiprocessors, native(stream)));
}

static bool wait_for(void *stream, struct error *err)
{
    return CHECK(cudaStreamSynchronize(native(stream)));
}

static void destroy(struct driver *driver)
{
    free(driver);
}

bool cuda_count_devices(int *count, struct error *err)
{
    *count = 0; /* With no driver, the call leaves it unwritten. */
    cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaErrorInsufficientDriver) {
        int version = 0;
        ATTEMPT(cudaDriverGetVersion(&version));
        return version == 0 ? error_set(err, ERROR_DEVICE, "no NVIDIA driver is installed")
                            : error_set(err, ERROR_DEVICE,
                                        "the NVIDIA driver offers CUDA %d.%d, but this candled "
                                        "needs CUDA %d (driver 580 or later for CUDA 13)",
                                        version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
    }
    return check(status, "cudaGetDeviceCount", err) &&
           (*count > 0 || error_set(err, ERROR_DEVICE, "there is no CUDA device"));
}

bool cuda_describe(int index, struct cuda_device *out, struct error *err)
{
    struct cudaDeviceProp properties;
    if (!CHECK(cudaGetDeviceProperties(&properties, index))) {
        return false;
    }
    *out = (struct cuda_device){
        .major = properties.major,
        .minor = properties.minor,
        .multiprocessors = properties.multiProcessorCount,
        .l2_bytes = properties.l2CacheSize,
        .memory_bytes = properties.totalGlobalMem,
        .shared_bytes_per_block = properties.sharedMemPerBlock,
        .shared_bytes_per_multiprocessor = properties.sharedMemPerMultiprocessor,
        .threads_per_block = properties.maxThreadsPerBlock,
        .threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor,
    };
    text_show(text_of(properties.name), out->name, sizeof out->name);
    memcpy(out->block_limits, properties.maxThreadsDim, sizeof out->block_limits);
    memcpy(out->grid_limits, properties.maxGridSize, sizeof out->grid_limits);
    return CHECK(cudaDeviceGetAttribute(&out->clock_khz, cudaDevAttrClockRate, index));
}

bool cuda_driver_create(int index, struct driver **out, struct error *err)
{
    int count;
    struct cuda_device device;
    if (!cuda_count_devices(&count, err)) {
        return false;
    }
    if (index >= count) {
        return error_set(err, ERROR_DEVICE, "there is no CUDA device %d; the last is %d", index,
                         count - 1);
    }
    /* A worker that waits must leave its core to the others. */
    if (!cuda_describe(index, &device, err) || !CHECK(cudaSetDevice(index)) ||
        !CHECK(cudaSetDeviceFlags(cudaDeviceScheduleYield)) || !CHECK(kernels_load())) {
        return error_wrap(err, "CUDA device %d", index);
    }
    struct cuda_driver *cuda = memory_new(1, sizeof *cuda);
    cuda->driver = (struct driver){
        .backend = "cuda",
        .pin = pin,
        .unpin = unpin,
        .allocate = allocate,
        .release = release,
        .stream_create = stream_create,
        .stream_destroy = stream_destroy,
        .upload = upload,
        .download = download,
        .clear = clear,
        .launch = launch,
        .wait = wait_for,
        .destroy = destroy,
    };
    text_copy(text_of(device.name), cuda->driver.device_name, sizeof cuda->driver.device_name);
    cuda->index = index;
    cuda->multiprocessors = device.multiprocessors;
    *out = &cuda->driver;
    return true;
}
