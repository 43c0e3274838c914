/* Line protocol: detection and the reader. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_source((struct text){(const char *)data, size}, FORMAT_LINE);
    return 0;
}
