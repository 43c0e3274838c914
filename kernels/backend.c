#include "kernels/backend.h"

#include <stdlib.h>

#include "base/memory.h"

void scan_result_hand_back(struct scan_result *result, size_t offset)
{
    RESERVE(result->handed_back, result->capacity, result->count + 1);
    result->handed_back[result->count++] = (uint32_t)offset;
}

void scan_result_clear(struct scan_result *result)
{
    result->declined = false;
    result->lines = 0;
    result->count = 0;
}

void scan_result_release(struct scan_result *result)
{
    free(result->handed_back);
    *result = (struct scan_result){0};
}
