/* Delimited text: detection, the general reader and the CPU's scans. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_source((struct text){(const char *)data, size}, FORMAT_CSV);
    return 0;
}
