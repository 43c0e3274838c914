#include "backends.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/device/lane.h"
#include "kernels/opencl/opencl.h"
#include "model/cuts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BACKEND_FAKE, BACKEND_CUDA, BACKEND_OPENCL, BACKEND_FIRST_PATH };

static bool finds_device(int backend)
{
    if (backend == BACKEND_CUDA) {
        return cuda_count_devices(&(int){0}, &(struct error){0});
    }
    struct opencl_devices devices = opencl_list_devices();
    bool found = opencl_choose(&devices, -1, false, &(size_t){0}, &(struct error){0});
    free(devices.items);
    return found;
}

/* Asked in a child, since a process cannot use a runtime that began before it was forked. */
static bool has_device(int backend)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        _exit(finds_device(backend) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

void backends_add_test(TCase *tests, const TTest *test)
{
    for (int i = 0; i < BACKEND_FIRST_PATH || cpu_paths[i - BACKEND_FIRST_PATH].name != NULL; i++) {
        const struct cpu_path *path =
            i < BACKEND_FIRST_PATH ? NULL : &cpu_paths[i - BACKEND_FIRST_PATH];
        if (path != NULL ? path->is_supported() : i == BACKEND_FAKE || has_device(i)) {
            tcase_add_loop_test(tests, test, i, i + 1);
        } else if (path != NULL) {
            report_skipped(test->name, path->name);
        } else {
            report_skipped(test->name, i == BACKEND_CUDA ? "a CUDA device" : "an OpenCL device");
        }
    }
}

void backend_open(struct backend *backend, int index)
{
    struct error err;
    *backend = (struct backend){0};
    if (index >= BACKEND_FIRST_PATH) {
        backend->name = cpu_paths[index - BACKEND_FIRST_PATH].name;
        backend->lane = cpu_lane_create(&cpu_paths[index - BACKEND_FIRST_PATH]);
        return;
    }
    if (index == BACKEND_FAKE) {
        backend->driver = fake_driver_create(&backend->script);
    } else if (index == BACKEND_OPENCL) {
        ck_assert_msg(opencl_driver_create(-1, false, &backend->driver, &err), "%s", err.text);
    } else {
        ck_assert_msg(cuda_driver_create(0, &backend->driver, &err), "%s", err.text);
    }
    backend->name = backend->driver->backend;
    backend->pool = pool_create(backend->driver);
    backend->lane = device_lane_create(backend->driver, backend->pool, BACKEND_TEXT_BYTES);
}

void backend_close(struct backend *backend)
{
    backend->lane->destroy(backend->lane);
    pool_destroy(backend->pool);
    if (backend->driver != NULL) {
        backend->driver->destroy(backend->driver);
    }
    ck_assert_int_eq(backend->script.outstanding, 0);
}

struct grid backend_grid(int32_t step_s, bool split_edges)
{
    struct cuts *cuts = cuts_create();
    cuts->split_edges = split_edges;
    for (int32_t at_s = 0; at_s < DAY_S; at_s += step_s) {
        cuts->at[at_s] = true;
    }
    struct grid grid = cuts_make_grid(cuts);
    free(cuts);
    return grid;
}

void assert_same_bar(const struct bar *got, const struct bar *want, double scale,
                     const char *context)
{
    struct bar exact = *got;
    exact.notional = want->notional;
    if (!text_equal((struct text){(const char *)&exact, sizeof exact},
                    (struct text){(const char *)want, sizeof *want}) ||
        !(fabs(got->notional - want->notional) <= 1e-10 * scale)) {
        ck_abort_msg("%s: the bar from %lld has count %lld, open %.17g, close %.17g; it should be "
                     "from %lld with %lld, %.17g, %.17g",
                     context, (long long)got->first_ns, (long long)got->count, got->open,
                     got->close, (long long)want->first_ns, (long long)want->count, want->open,
                     want->close);
    }
}
