/* The OpenCL part of what `candled devices` prints. */
#pragma once

#include "base/json.h"
#include "kernels/opencl/opencl.h"

/* A table, and with `verbose` each device's limits under its row. */
void devices_opencl_text(const struct opencl_devices *devices, bool verbose, struct buffer *out);

/* The array "opencl". */
void devices_opencl_json(const struct opencl_devices *devices, yajl_gen json);
