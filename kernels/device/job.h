/* What the host and a device's kernels agree on. All pointers are into one allocation of device
 * memory. */
#pragma once

#include "kernels/scan.h"
#include "model/cell.h"

/* A bar being gathered with atomic operations. All zeros is a free slot, and the kernels leave
 * every slot free. Open and close are found by which tick gives them, since a time, a rank and a
 * price cannot be swapped as one. The OpenCL kernels use the slots only as room to work in. */
struct device_slot {
    uint64_t key;
    uint64_t high, low;   /* As integers that grow with a higher high and a lower low. */
    uint32_t first, last; /* 1 + the index of a tick. */
    uint64_t count;
    double notional;
    struct volume volume, buy, sell;
};

/* Zeroed before each job. The counts may pass the capacities; then the job is void. */
struct device_tally {
    uint32_t lines, bars, handed_back;
    uint32_t chains; /* Only between the OpenCL kernels. */
};

enum device_input {
    INPUT_TICKS,   /* `ticks` holds `count` of them. */
    INPUT_TEXT,    /* `input` holds `count` bytes of lines. */
    INPUT_RECORDS, /* `input` holds `count` f64 records. */
};

/* In bars that come from text, a symbol is the place of its name in that text. */
#define SYMBOL_LENGTH_BITS 7
#define NO_TICK UINT32_MAX /* As a symbol, marks what was handed back. */

struct device_job {
    enum device_input kind;
    struct scan_plan plan;
    struct grid grid;
    const GLOBAL char *input;
    uint32_t count;

    GLOBAL struct tick *ticks;
    uint32_t tick_capacity;
    GLOBAL uint32_t *symbols; /* A zeroed hash table with room for every tick. */
    uint32_t symbol_mask;
    GLOBAL struct device_slot *slots; /* Twice bar_capacity. */
    GLOBAL uint32_t *used_slots;      /* As many as `slots`. */
    uint32_t bar_capacity;            /* A power of two. */

    GLOBAL struct device_tally *tally;
    GLOBAL struct partial *bars;  /* In no order. A symbol's cell may have several. */
    GLOBAL uint32_t *handed_back; /* Offsets, in no order; room for tick_capacity. */
};
