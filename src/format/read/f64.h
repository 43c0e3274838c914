/* Records of six doubles: the time in seconds, open, high, low, close and volume. */
#pragma once

#include "format/format.h"
#include "kernels/scan.h"

static inline struct decoded_record f64_decode(const char *record)
{
    double values[F64_RECORD_BYTES / sizeof(double)];
    memcpy(values, record, sizeof values);
    return (struct decoded_record){
        values[0], {values[1], values[2], values[3], values[4]}, values[5]};
}
