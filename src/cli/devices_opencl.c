#include "cli/devices_opencl.h"

#include <inttypes.h>

#define DETAIL "          %-26s"

static void write_details(const struct opencl_device *device, struct buffer *out)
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

void devices_opencl_text(const struct opencl_devices *devices, bool verbose, struct buffer *out)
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
            write_details(device, out);
        }
    }
}

static void write_device_json(size_t index, const struct opencl_device *device, yajl_gen json)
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

void devices_opencl_json(const struct opencl_devices *devices, yajl_gen json)
{
    json_array(json, "opencl");
    for (size_t i = 0; i < devices->count; i++) {
        write_device_json(i, &devices->items[i], json);
    }
    yajl_gen_array_close(json);
}
