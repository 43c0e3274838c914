/* What the fuzz targets share. A target aborts when a promise is broken. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "format/read/reader.h"

#define FUZZ_NOW_NS (INT64_C(1800000000) * SECOND_NS)

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Detects and reads `input` as a source in `format`. If its first line is a hello, that gives the
 * options. */
void fuzz_source(struct text input, enum format format);

/* Checks that each CPU path folds just what the general reader makes of the lines that it takes. */
void fuzz_scanning(const struct reader_setting *setting, struct text records);
