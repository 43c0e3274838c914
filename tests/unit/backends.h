/* Every backend and vector path, for the tests that hold them all to one answer. */
#pragma once

#include "fake_driver.h"
#include "kernels/backend.h"
#include "kernels/pool.h"
#include "support.h"

#define BACKEND_TEXT_BYTES (1 << 20)

struct backend {
    const char *name;
    struct lane *lane;
    struct driver *driver;
    struct pool *pool;
    struct fake_script script;
};

/* Adds a loop test, whose _i is for backend_open(), for each backend that this machine can run.
 * The others are reported as skipped. */
void backends_add_test(TCase *tests, const TTest *test);

void backend_open(struct backend *backend, int index);
void backend_close(struct backend *backend);

/* Cells of `step_s`. Released with cuts_release_grid(). */
struct grid backend_grid(int32_t step_s, bool split_edges);

/* Fails the test unless they have the same bits, but for a notional within 1e-10 of `scale`. */
void assert_same_bar(const struct bar *got, const struct bar *want, double scale,
                     const char *context);
