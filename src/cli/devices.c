#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/writer.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/opencl/opencl.h"

#define DEVICES_MAX 64
#define DETAIL "          %-26s"

struct device_report {
    struct cuda_device gpus[DEVICES_MAX];
    int gpu_count;
    struct error no_gpu;
    struct opencl_devices opencl;
    bool verbose;
    struct engine *engine;
    struct engine_settings settings;
};

static void write_opencl_details(const struct opencl_device *device, struct buffer *out)
{
    buffer_printf(out, DETAIL "%s\n" DETAIL "%s\n" DETAIL "%s\n" DETAIL "%s\n" DETAIL "%s\n",
                  "vendor", device->vendor, "platform", device->platform, "version",
                  device->version, "driver_version", device->driver_version, "images",
                  device->has_images ? "yes" : "no");
    buffer_printf(out, DETAIL, "work_item_sizes");
    for (size_t i = 0; i < device->dimensions; i++) {
        buffer_printf(out, "%s%zu", i == 0 ? "" : " x ", device->item_sizes[i]);
    }
    buffer_printf(out, "\n");
    for (size_t i = 0; i < OPENCL_LIMIT_COUNT; i++) {
        buffer_printf(out, DETAIL "%" PRIu64 "\n", device->limits[i].name, device->limits[i].value);
    }
}

static void write_opencl_text(const struct opencl_devices *devices, bool verbose,
                              struct buffer *out)
{
    if (devices->count == 0) {
        buffer_printf(out, "opencl  none: %s\n", devices->why_none.text);
        return;
    }
    buffer_printf(out, "\n          type        units   MHz     MiB  doubles  name\n");
    for (size_t i = 0; i < devices->count; i++) {
        const struct opencl_device *device = &devices->items[i];
        buffer_printf(out, "opencl %-2zu %-11s %5" PRIu64 " %5" PRIu64 " %7" PRIu64 "  %-7s  %s", i,
                      device->type, device->compute_units, device->clock_mhz,
                      device->memory_bytes >> 20, device->has_doubles ? "yes" : "no", device->name);
        if (device->lack != NULL) {
            buffer_printf(out, " (unusable: it %s)", device->lack);
        }
        buffer_printf(out, "\n");
        if (verbose) {
            write_opencl_details(device, out);
        }
    }
}

static void write_opencl_json(size_t index, const struct opencl_device *device, yajl_gen json)
{
    json_object(json, NULL);
    json_integer(json, "device", (int64_t)index);
    json_string(json, "name", device->name);
    json_string(json, "type", device->type);
    json_string(json, "unusable", device->lack);
    json_boolean(json, "doubles", device->has_doubles);
    json_string(json, "vendor", device->vendor);
    json_string(json, "platform", device->platform);
    json_string(json, "version", device->version);
    json_string(json, "driver_version", device->driver_version);
    json_boolean(json, "images", device->has_images);
    json_array(json, "work_item_sizes");
    for (size_t i = 0; i < device->dimensions; i++) {
        json_integer(json, NULL, (int64_t)device->item_sizes[i]);
    }
    yajl_gen_array_close(json);
    for (size_t i = 0; i < OPENCL_LIMIT_COUNT; i++) {
        json_integer(json, device->limits[i].name, (int64_t)device->limits[i].value);
    }
    yajl_gen_map_close(json);
}

static void write_gpu_text(int index, const struct cuda_device *gpu, struct buffer *out)
{
    buffer_printf(out,
                  "cuda %d  %s\n"
                  "        compute capability %d.%d, %d multiprocessors at %d MHz\n"
                  "        %zu MiB of memory, %d MiB of L2\n"
                  "        shared memory: %zu KiB a block, %zu KiB a multiprocessor\n"
                  "        threads: %d a block, %d a multiprocessor\n"
                  "        largest block %d x %d x %d, largest grid %d x %d x %d\n",
                  index, gpu->name, gpu->major, gpu->minor, gpu->multiprocessors,
                  gpu->clock_khz / 1000, gpu->memory_bytes >> 20, gpu->l2_bytes >> 20,
                  gpu->shared_bytes_per_block >> 10, gpu->shared_bytes_per_multiprocessor >> 10,
                  gpu->threads_per_block, gpu->threads_per_multiprocessor, gpu->block_limits[0],
                  gpu->block_limits[1], gpu->block_limits[2], gpu->grid_limits[0],
                  gpu->grid_limits[1], gpu->grid_limits[2]);
}

static void write_text(const struct device_report *report, struct buffer *out)
{
    const struct engine *engine = report->engine;
    buffer_printf(out, "cpu     %d threads, vector path %s\n", report->settings.threads,
                  cpu_best_path()->name);
    for (int i = 0; i < report->gpu_count; i++) {
        write_gpu_text(i, &report->gpus[i], out);
    }
    if (report->gpu_count == 0) {
        buffer_printf(out, "cuda    none: %s\n", report->no_gpu.text);
    }
    write_opencl_text(&report->opencl, report->verbose, out);
    buffer_printf(out, "\nWill use %s (%s): %s.\n", engine_backend(engine), engine_detail(engine),
                  engine_reason(engine));
    int64_t threshold_bytes = engine_threshold_bytes(
        strcmp(engine_backend(engine), "cuda") == 0 ? BACKEND_CUDA : BACKEND_OPENCL,
        report->settings.threads);
    if (report->settings.backend == BACKEND_AUTO && strcmp(engine_backend(engine), "cpu") != 0) {
        if (threshold_bytes == INPUT_UNKNOWN) {
            buffer_printf(out, "Files stay on the CPU, where this many threads are as fast.\n");
        } else {
            buffer_printf(out,
                          "An import of under %.1f GB stays on the CPU, which is done sooner.\n",
                          (double)threshold_bytes / 1e9);
        }
    }
}

static void write_limits(yajl_gen json, const char *key, const int limits[3])
{
    json_array(json, key);
    for (int i = 0; i < 3; i++) {
        json_integer(json, NULL, limits[i]);
    }
    yajl_gen_array_close(json);
}

static void write_gpu_json(int index, const struct cuda_device *gpu, yajl_gen json)
{
    char capability[32];
    snprintf(capability, sizeof capability, "%d.%d", gpu->major, gpu->minor);
    json_object(json, NULL);
    json_integer(json, "device", index);
    json_string(json, "name", gpu->name);
    json_string(json, "compute_capability", capability);
    json_integer(json, "multiprocessors", gpu->multiprocessors);
    json_integer(json, "clock_khz", gpu->clock_khz);
    json_integer(json, "memory_bytes", (int64_t)gpu->memory_bytes);
    json_integer(json, "l2_bytes", gpu->l2_bytes);
    json_integer(json, "shared_bytes_per_block", (int64_t)gpu->shared_bytes_per_block);
    json_integer(json, "shared_bytes_per_multiprocessor",
                 (int64_t)gpu->shared_bytes_per_multiprocessor);
    json_integer(json, "threads_per_block", gpu->threads_per_block);
    json_integer(json, "threads_per_multiprocessor", gpu->threads_per_multiprocessor);
    write_limits(json, "block_limits", gpu->block_limits);
    write_limits(json, "grid_limits", gpu->grid_limits);
    yajl_gen_map_close(json);
}

static void write_json(const struct device_report *report, struct buffer *out)
{
    yajl_gen json = json_begin(out);
    json_object(json, NULL);
    json_object(json, "cpu");
    json_integer(json, "threads", report->settings.threads);
    json_string(json, "vector_path", cpu_best_path()->name);
    yajl_gen_map_close(json);
    json_array(json, "cuda");
    for (int i = 0; i < report->gpu_count; i++) {
        write_gpu_json(i, &report->gpus[i], json);
    }
    yajl_gen_array_close(json);
    json_array(json, "opencl");
    for (size_t i = 0; i < report->opencl.count; i++) {
        write_opencl_json(i, &report->opencl.items[i], json);
    }
    yajl_gen_array_close(json);
    json_string(json, "backend", engine_backend(report->engine));
    json_string(json, "reason", engine_reason(report->engine));
    yajl_gen_map_close(json);
    json_end(json, out);
}

static bool run(struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    struct device_report report = {.settings = writer_engine_settings(options, INPUT_UNKNOWN)};
    int count;
    bool counted = cuda_count_devices(&count, &report.no_gpu);
    while (counted && report.gpu_count < count && report.gpu_count < DEVICES_MAX &&
           cuda_describe(report.gpu_count, &report.gpus[report.gpu_count], &report.no_gpu)) {
        report.gpu_count++;
    }
    if (!engine_create(&report.settings, &report.engine, err)) {
        return false;
    }
    report.opencl = opencl_list_devices();
    report.verbose = options_flag(options, OPTION_VERBOSE);
    struct buffer out = {0};
    (options_choice(options, OPTION_REPORT, 0) == 1 ? write_json : write_text)(&report, &out);
    command_print(buffer_text(&out));
    buffer_release(&out);
    free(report.opencl.items);
    engine_destroy(report.engine);
    return true;
}

const struct command command_devices = {
    "devices",
    IN_DEVICES,
    "",
    "list the CPU and each CUDA and OpenCL device, and say which will be used",
    "  candled devices\n"
    "  candled devices --backend opencl --verbose\n"
    "  candled devices --config /etc/candled/candled.ini --output json\n",
    run,
};
