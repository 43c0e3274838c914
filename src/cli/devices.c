#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/devices_opencl.h"
#include "cli/writer.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"

#define DEVICES_MAX 64

struct survey {
    struct cuda_device gpus[DEVICES_MAX];
    int gpu_count;
    struct error no_gpu;
    struct opencl_devices opencl;
    bool verbose;
    struct engine *engine;
    struct engine_settings settings;
};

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

static void write_text(const struct survey *survey, struct buffer *out)
{
    const struct engine *engine = survey->engine;
    buffer_printf(out, "cpu     %d threads, vector path %s\n", survey->settings.threads,
                  cpu_best_path()->name);
    for (int i = 0; i < survey->gpu_count; i++) {
        write_gpu_text(i, &survey->gpus[i], out);
    }
    if (survey->gpu_count == 0) {
        buffer_printf(out, "cuda    none: %s\n", survey->no_gpu.text);
    }
    devices_opencl_text(&survey->opencl, survey->verbose, out);
    buffer_printf(out, "\nWill use %s (%s): %s.\n", engine_backend(engine), engine_detail(engine),
                  engine_reason(engine));
    int64_t threshold_bytes = engine_threshold_bytes(
        strcmp(engine_backend(engine), "cuda") == 0 ? BACKEND_CUDA : BACKEND_OPENCL,
        survey->settings.threads);
    if (survey->settings.backend == BACKEND_AUTO && strcmp(engine_backend(engine), "cpu") != 0) {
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

static void write_json(const struct survey *survey, struct buffer *out)
{
    yajl_gen json = json_begin(out);
    json_object(json, NULL);
    json_object(json, "cpu");
    json_integer(json, "threads", survey->settings.threads);
    json_string(json, "vector_path", cpu_best_path()->name);
    yajl_gen_map_close(json);
    json_array(json, "cuda");
    for (int i = 0; i < survey->gpu_count; i++) {
        write_gpu_json(i, &survey->gpus[i], json);
    }
    yajl_gen_array_close(json);
    devices_opencl_json(&survey->opencl, json);
    json_string(json, "backend", engine_backend(survey->engine));
    json_string(json, "reason", engine_reason(survey->engine));
    yajl_gen_map_close(json);
    json_end(json, out);
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    struct survey survey = {.settings = writer_engine_settings(options, INPUT_UNKNOWN)};
    int count;
    bool counted = cuda_count_devices(&count, &survey.no_gpu);
    while (counted && survey.gpu_count < count && survey.gpu_count < DEVICES_MAX &&
           cuda_describe(survey.gpu_count, &survey.gpus[survey.gpu_count], &survey.no_gpu)) {
        survey.gpu_count++;
    }
    if (!engine_create(&survey.settings, &survey.engine, err)) {
        return COMMAND_FAILED;
    }
    survey.opencl = opencl_list_devices();
    survey.verbose = options_flag(options, OPTION_VERBOSE);
    struct buffer out = {0};
    (options_choice(options, OPTION_REPORT, 0) == 1 ? write_json : write_text)(&survey, &out);
    command_print(buffer_text(&out));
    buffer_release(&out);
    free(survey.opencl.items);
    engine_destroy(survey.engine);
    return EXIT_DONE;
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
