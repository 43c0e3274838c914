/* Chooses the backend, creates the workers' device lanes, and falls back to the CPU on failure. */
#pragma once

#include "kernels/backend.h"
#include "kernels/device/driver.h"
#include "model/batch.h"

#define INPUT_UNKNOWN INT64_MAX
#define WIDE_CHUNK_BYTES (8 << 20)

enum backend_choice { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA, BACKEND_OPENCL };

struct engine_settings {
    enum backend_choice backend;
    int device; /* Negative for the first that suits. */
    int threads;
    size_t chunk_bytes;  /* 0 for what suits the backend. */
    int64_t input_bytes; /* An import's size, or INPUT_UNKNOWN; `auto` decides by it. */
};

/* How the work is divided for the chosen backend. */
struct engine_sizes {
    int threads;
    int feed_chunks; /* How many chunks of one feed keep all workers busy. */
    size_t chunk_bytes;
};

struct engine;

/* With `auto`, an unavailable GPU is not an error; engine_reason() explains the choice. */
MUST_USE bool engine_create(const struct engine_settings *settings, struct engine **out,
                            struct error *err);

/* Takes ownership of `driver`, which is NULL for the CPU. */
struct engine *engine_create_on(struct driver *driver, const struct engine_settings *settings);
void engine_destroy(struct engine *engine);

/* The functions below are thread-safe. A backend is "cpu", "cuda" or "opencl", and its detail is
 * like "avx2, 2 threads" or "NVIDIA H200, 16 threads". */
const char *engine_backend(const struct engine *engine);
const char *engine_detail(const struct engine *engine);
const char *engine_reason(const struct engine *engine);

const struct engine_sizes *engine_sizes(const struct engine *engine);
struct pool *engine_pool(const struct engine *engine);

/* How much of a plain file to put in a chunk: at most `chunk_bytes`, or else WIDE_CHUNK_BYTES. */
size_t engine_range_bytes(const struct engine *engine, bool has_many_symbols, bool prefers_cpu);

/* NULL on the CPU backend, and once the device has been given up. */
struct lane *engine_device_lane(struct engine *engine, size_t text_max_bytes);

/* With `auto`, a device gets only the work on which it is faster. A backend that was named gets all
 * that it can do. */
bool engine_is_automatic(const struct engine *engine);
bool engine_scans_on_device(const struct engine *engine, size_t text_bytes, bool prefers_cpu);

/* Whether a device is faster on chunks like the one that gave this batch, on either lane. */
bool engine_device_would_gain(const struct batch *batch);

/* Sends all later work to the CPU, since most device faults are permanent. Logs the first cause. */
void engine_give_up_device(struct engine *engine, const struct error *cause);
bool engine_has_given_up(const struct engine *engine);

/* The input size above which a GPU saves more time than it takes to start. */
int64_t engine_threshold_bytes(enum backend_choice backend, int threads);
