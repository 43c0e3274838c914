#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "kernels/opencl/program.h"

/* The driver interface uses pointers, but an OpenCL buffer has no address. Each buffer is therefore
 * identified by an inaccessible range of host addresses that is reserved for it. */
struct device_buffer {
    char *origin;
    size_t bytes;
    cl_mem buffer;
};

struct opencl_driver {
    struct driver driver;
    struct opencl_device device;
    cl_context context;
    cl_program program;
    pthread_mutex_t mutex; /* Guards `blocks`. */
    struct device_buffer *blocks;
    size_t block_count, block_capacity;
};

struct opencl_stream {
    struct opencl_driver *opencl;
    cl_command_queue queue;
    struct kernel kernels[KERNEL_COUNT];
    cl_event *events; /* Since the last wait. A command reports failure only by its event. */
    size_t event_count, event_capacity;
};

static bool pin(struct driver *driver, void *host, size_t bytes, struct error *err)
{
    (void)driver, (void)host, (void)bytes;
    return error_set(err, ERROR_DEVICE, "OpenCL cannot pin memory that it did not allocate");
}

static bool allocate(struct driver *driver, size_t bytes, void **out, struct error *err)
{
    struct opencl_driver *opencl = (struct opencl_driver *)driver;
    if (bytes > opencl->device.allocation_max_bytes) {
        return error_set(err, ERROR_DEVICE,
                         "a worker needs %zu MiB, but the device's largest allocation is %zu MiB; "
                         "lower --chunk-kib",
                         bytes >> 20, (size_t)opencl->device.allocation_max_bytes >> 20);
    }
    char *origin = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (origin == MAP_FAILED) {
        return error_errno(err, ERROR_DEVICE, "reserve addresses");
    }
    cl_int status;
    cl_mem buffer = clCreateBuffer(opencl->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (!opencl_check(status, "clCreateBuffer", err)) {
        munmap(origin, bytes);
        return false;
    }
    pthread_mutex_lock(&opencl->mutex);
    RESERVE(opencl->blocks, opencl->block_capacity, opencl->block_count + 1);
    opencl->blocks[opencl->block_count++] = (struct device_buffer){origin, bytes, buffer};
    pthread_mutex_unlock(&opencl->mutex);
    *out = origin;
    return true;
}

/* The block that holds an address. `forget` takes it off the list. */
static struct device_buffer find_block(struct opencl_driver *opencl, const void *address,
                                       bool forget)
{
    pthread_mutex_lock(&opencl->mutex);
    struct device_buffer *block = opencl->blocks;
    while ((uintptr_t)address - (uintptr_t)block->origin >= block->bytes) {
        block++;
    }
    struct device_buffer found = *block;
    if (forget) {
        *block = opencl->blocks[--opencl->block_count];
    }
    pthread_mutex_unlock(&opencl->mutex);
    return found;
}

static void release(struct driver *driver, void *memory)
{
    struct device_buffer block = find_block((struct opencl_driver *)driver, memory, true);
    clReleaseMemObject(block.buffer);
    munmap(block.origin, block.bytes);
}

static void release_events(struct opencl_stream *stream)
{
    while (stream->event_count > 0) {
        clReleaseEvent(stream->events[--stream->event_count]);
    }
}

static void stream_destroy(void *context)
{
    struct opencl_stream *stream = context;
    if (stream->queue != NULL) {
        clFinish(stream->queue);
        release_events(stream);
        clReleaseCommandQueue(stream->queue);
    }
    for (int id = 0; id < KERNEL_COUNT && stream->kernels[id].handle != NULL; id++) {
        clReleaseKernel(stream->kernels[id].handle);
    }
    free(stream->events);
    free(stream);
}

static bool stream_create(struct driver *driver, void **out, struct error *err)
{
    struct opencl_driver *opencl = (struct opencl_driver *)driver;
    struct opencl_stream *stream = memory_new(1, sizeof *stream);
    cl_int status;
    stream->opencl = opencl;
    stream->queue = clCreateCommandQueue(opencl->context, opencl->device.id, 0, &status);
    bool ok = opencl_check(status, "clCreateCommandQueue", err);
    for (enum kernel_id id = 0; ok && id < KERNEL_COUNT; id++) {
        ok = program_make_kernel(opencl->program, &opencl->device, id, &stream->kernels[id], err);
    }
    if (!ok) {
        stream_destroy(stream);
        return false;
    }
    *out = stream;
    return true;
}

/* Where the next command puts its event. */
static cl_event *next_event(struct opencl_stream *stream)
{
    stream->events = memory_reserve(stream->events, &stream->event_capacity,
                                    stream->event_count + 1, sizeof(cl_event));
    return &stream->events[stream->event_count];
}

static bool keep_event(struct opencl_stream *stream, bool enqueued)
{
    stream->event_count += enqueued;
    return enqueued;
}

/* Calls a clEnqueue function on the local `stream`, adding the arguments that they all have. */
#define ENQUEUE(function, ...)                                                                     \
    keep_event(stream,                                                                             \
               opencl_check(function(stream->queue, __VA_ARGS__, 0, NULL, next_event(stream)),     \
                            #function, err))

static size_t offset_in(struct device_buffer block, const void *address)
{
    return (size_t)((const char *)address - block.origin);
}

static bool upload(void *context, void *to, const void *from, size_t bytes, struct error *err)
{
    struct opencl_stream *stream = context;
    struct device_buffer block = find_block(stream->opencl, to, false);
    return bytes == 0 ||
           ENQUEUE(clEnqueueWriteBuffer, block.buffer, CL_FALSE, offset_in(block, to), bytes, from);
}

/* Every job ends with a download. Flush here, since a queue may not start its commands until
 * then. */
static bool download(void *context, void *to, const void *from, size_t bytes, struct error *err)
{
    struct opencl_stream *stream = context;
    struct device_buffer block = find_block(stream->opencl, from, false);
    return ENQUEUE(clEnqueueReadBuffer, block.buffer, CL_FALSE, offset_in(block, from), bytes,
                   to) &&
           CHECK(clFlush(stream->queue));
}

static bool clear(void *context, void *memory, size_t bytes, struct error *err)
{
    struct opencl_stream *stream = context;
    struct device_buffer block = find_block(stream->opencl, memory, false);
    const cl_uint zero = 0;
    return ENQUEUE(clEnqueueFillBuffer, block.buffer, &zero, sizeof zero, offset_in(block, memory),
                   bytes);
}

/* The arguments are those of JOB_PARAMETERS in bind.cl. */
static bool launch(void *context, const struct device_job *job, struct error *err)
{
    struct opencl_stream *stream = context;
    struct device_buffer block = find_block(stream->opencl, job->tally, false);
    cl_ulong origin = (uintptr_t)block.origin;
    struct kernel_launch launches[LAUNCHES_MAX];
    size_t count = program_launches(job, launches);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct kernel *kernel = &stream->kernels[launches[i].kernel];
        size_t items = program_work_size(kernel, launches[i].items);
        ok = CHECK(clSetKernelArg(kernel->handle, 0, sizeof(cl_mem), &block.buffer)) &&
             CHECK(clSetKernelArg(kernel->handle, 1, sizeof origin, &origin)) &&
             CHECK(clSetKernelArg(kernel->handle, 2, sizeof *job, job)) &&
             ENQUEUE(clEnqueueNDRangeKernel, kernel->handle, 1, NULL, &items, &kernel->group_items);
    }
    return ok;
}

static bool wait_for(void *context, struct error *err)
{
    struct opencl_stream *stream = context;
    bool ok = stream->event_count == 0 ||
              CHECK(clWaitForEvents((cl_uint)stream->event_count, stream->events));
    release_events(stream);
    return ok;
}

static void destroy(struct driver *driver)
{
    struct opencl_driver *opencl = (struct opencl_driver *)driver;
    if (opencl->program != NULL) {
        clReleaseProgram(opencl->program);
    }
    if (opencl->context != NULL) {
        clReleaseContext(opencl->context);
    }
    pthread_mutex_destroy(&opencl->mutex);
    free(opencl->blocks);
    free(opencl);
}

static bool start(const struct opencl_device *device, struct driver **out, struct error *err)
{
    struct opencl_driver *opencl = memory_new(1, sizeof *opencl);
    opencl->driver = (struct driver){
        .backend = "opencl",
        .pin = pin,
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
    text_copy(text_of(device->name), opencl->driver.device_name, sizeof opencl->driver.device_name);
    pthread_mutex_init(&opencl->mutex, NULL);
    opencl->device = *device;
    cl_device_id id = device->id;
    cl_int status;
    opencl->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    if (!opencl_check(status, "clCreateContext", err) ||
        !program_build(opencl->context, id, &opencl->program, err)) {
        destroy(&opencl->driver);
        return false;
    }
    *out = &opencl->driver;
    return true;
}

bool opencl_driver_create(int wanted, bool gpu_only, struct driver **out, struct error *err)
{
    struct opencl_devices devices = opencl_list_devices();
    size_t index;
    bool ok = opencl_choose(&devices, wanted, gpu_only, &index, err) &&
              (start(&devices.items[index], out, err) ||
               error_wrap(err, "OpenCL device %zu (%s)", index, devices.items[index].name));
    free(devices.items);
    return ok;
}
