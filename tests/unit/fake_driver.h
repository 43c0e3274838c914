/* A device made of host memory, which runs jobs one tick at a time and fails on cue. */
#pragma once

#include "kernels/device/driver.h"

#include <stdatomic.h>

/* It outlasts the driver, so that a test can read it afterwards. */
struct fake_script {
    int failing_call;       /* From 1; 0 for none. */
    bool failure_lasts;     /* All later calls fail too, as after a fault in a kernel. */
    atomic_int calls;       /* Of those that can fail. */
    atomic_int outstanding; /* Allocations, pins and streams that have not been given back. */
};

struct driver *fake_driver_create(struct fake_script *script);
