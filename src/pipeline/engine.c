#include "pipeline/engine.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/device/lane.h"
#include "kernels/opencl/opencl.h"

#define CPU_CHUNK_BYTES (2 << 20)
#define DEVICE_CHUNK_BYTES (4 << 20)
#define DEVICE_TEXT_MIN_BYTES (256 << 10) /* The CPU scans less within a device's round trip. */
#define LINES_PER_RESULT_MIN 4

/* From `bench/run.py gpu` on an H200. Rates are in bytes a second. */
#define DEVICE_START_S 0.4
#define CPU_THREAD_RATE 0.75e9
#define CPU_RATE_MAX 9e9
#define DEVICE_THREAD_RATE 4.9e9
#define CUDA_RATE_MAX 35e9
#define OPENCL_RATE_MAX 4.6e9

struct engine {
    struct driver *driver;
    struct pool *pool;
    struct engine_sizes sizes;
    bool is_automatic, chunk_is_fixed;
    atomic_bool given_up;
    char detail[160];
    struct error reason;
};

int64_t engine_threshold_bytes(enum backend_choice backend, int threads)
{
    double device_rate_max = backend == BACKEND_CUDA ? CUDA_RATE_MAX : OPENCL_RATE_MAX;
    double saved_s_per_byte = 1 / MIN(CPU_THREAD_RATE * threads, CPU_RATE_MAX) -
                              1 / MIN(DEVICE_THREAD_RATE * threads, device_rate_max);
    return saved_s_per_byte > 0 ? (int64_t)(DEVICE_START_S / saved_s_per_byte) : INPUT_UNKNOWN;
}

struct engine *engine_create_on(struct driver *driver, const struct engine_settings *settings)
{
    struct engine *engine = memory_new(1, sizeof *engine);
    engine->driver = driver;
    engine->chunk_is_fixed = settings->chunk_bytes > 0;
    engine->is_automatic = settings->backend == BACKEND_AUTO;
    engine->pool = pool_create(driver);
    size_t usual_bytes = driver != NULL ? DEVICE_CHUNK_BYTES : CPU_CHUNK_BYTES;
    engine->sizes = (struct engine_sizes){
        .threads = settings->threads,
        /* With a device, each worker holds two chunks, and more wait to be merged in order. */
        .feed_chunks = (driver != NULL ? 4 : 2) * settings->threads + 1,
        .chunk_bytes = settings->chunk_bytes > 0 ? settings->chunk_bytes : usual_bytes,

    };
    snprintf(engine->detail, sizeof engine->detail, "%s, %d thread%s",
             driver != NULL ? driver->device_name : cpu_best_path()->name, settings->threads,
             settings->threads == 1 ? "" : "s");
    return engine;
}

struct driver_start {
    enum backend_choice backend;
    const struct engine_settings *settings;
    struct error *err;
    struct driver *driver;
};

static void *run_driver_start(void *context)
{
    struct driver_start *start = context;
    int device = start->settings->device;
    bool gpu_only = start->settings->backend == BACKEND_AUTO;
    bool ok = start->backend == BACKEND_CUDA
                  ? cuda_driver_create(MAX(device, 0), &start->driver, start->err)
                  : opencl_driver_create(device, gpu_only, &start->driver, start->err);
    start->driver = ok ? start->driver : NULL;
    return NULL;
}

/* Uses a thread_start() thread, so that the runtime's own threads inherit its blocked signals. */
static struct driver *start_driver(enum backend_choice backend,
                                   const struct engine_settings *settings, struct error *err)
{
    struct driver_start start = {backend, settings, err};
    pthread_join(thread_start("candled-device", run_driver_start, &start), NULL);
    return start.driver;
}

/* NULL for the CPU. */
static struct driver *start_best(const struct engine_settings *settings, struct error *reason)
{
    if (settings->input_bytes < engine_threshold_bytes(BACKEND_CUDA, settings->threads)) {
        error_set(reason, ERROR_DEVICE, "too little input to repay starting a GPU");
        return NULL;
    }
    struct error no_opencl;
    struct driver *driver = start_driver(BACKEND_CUDA, settings, reason);
    if (driver != NULL) {
        error_set(reason, ERROR_DEVICE, "there is a GPU");
    } else if (settings->input_bytes <= engine_threshold_bytes(BACKEND_OPENCL, settings->threads)) {
        error_advise(reason, "OpenCL would not be faster for this input and number of threads");
    } else if ((driver = start_driver(BACKEND_OPENCL, settings, &no_opencl)) != NULL) {
        error_wrap(reason, "there is a GPU, but not through CUDA");
    } else {
        error_advise(reason, "%s", no_opencl.text);
    }
    return driver;
}

bool engine_create(const struct engine_settings *settings, struct engine **out, struct error *err)
{
    struct driver *driver = NULL;
    struct error reason = {ERROR_DEVICE, "chosen with --backend"};
    if (settings->backend == BACKEND_AUTO) {
        driver = start_best(settings, &reason);
    } else if (settings->backend != BACKEND_CPU) {
        bool cuda = settings->backend == BACKEND_CUDA;
        driver = start_driver(settings->backend, settings, err);
        if (driver == NULL) {
            return error_wrap(err, "--backend %s", cuda ? "cuda" : "opencl");
        }
    }
    *out = engine_create_on(driver, settings);
    (*out)->reason = reason;
    return true;
}

void engine_destroy(struct engine *engine)
{
    if (engine == NULL) {
        return;
    }
    pool_destroy(engine->pool);
    if (engine->driver != NULL) {
        engine->driver->destroy(engine->driver);
    }
    free(engine);
}

const char *engine_backend(const struct engine *engine)
{
    return engine->driver == NULL ? "cpu" : engine->driver->backend;
}

const char *engine_detail(const struct engine *engine)
{
    return engine->detail;
}

const char *engine_reason(const struct engine *engine)
{
    return engine->reason.text;
}

const struct engine_sizes *engine_sizes(const struct engine *engine)
{
    return &engine->sizes;
}

/* A chunk has a fixed cost for each symbol, so with thousands of them larger chunks are faster. */
size_t engine_range_bytes(const struct engine *engine, bool has_many_symbols, bool prefers_cpu)
{
    if (engine->chunk_is_fixed) {
        return engine->sizes.chunk_bytes;
    }
    if (has_many_symbols) {
        return WIDE_CHUNK_BYTES;
    }
    return engine->is_automatic && prefers_cpu ? CPU_CHUNK_BYTES : engine->sizes.chunk_bytes;
}

struct pool *engine_pool(const struct engine *engine)
{
    return engine->pool;
}

struct lane *engine_device_lane(struct engine *engine, size_t text_max_bytes)
{
    return engine->driver == NULL || engine_has_given_up(engine)
               ? NULL
               : device_lane_create(engine->driver, engine->pool, text_max_bytes);
}

bool engine_is_automatic(const struct engine *engine)
{
    return engine->is_automatic;
}

bool engine_scans_on_device(const struct engine *engine, size_t text_bytes, bool prefers_cpu)
{
    return !engine->is_automatic || (text_bytes >= DEVICE_TEXT_MIN_BYTES && !prefers_cpu);
}

/* The host works on each bar, run of ids and line that a device returns. */
bool engine_device_would_gain(const struct batch *batch)
{
    size_t runs = batch->partials.run_count;
    int64_t results = (int64_t)(batch->partials.count + runs) + batch->handed_back;
    return results * LINES_PER_RESULT_MIN <= batch->lines && 2 * runs <= ID_EDGES_MAX;
}

void engine_give_up_device(struct engine *engine, const struct error *cause)
{
    if (!atomic_exchange(&engine->given_up, true)) {
        log_warning("%s failed, so this batch and all later ones run on the CPU: %s",
                    engine->driver->device_name, cause->text);
    }
}

bool engine_has_given_up(const struct engine *engine)
{
    return atomic_load(&engine->given_up);
}
