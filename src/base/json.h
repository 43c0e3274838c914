/* Writes JSON into a buffer, one document per line. `key` is NULL for array items and for the
 * top-level value. */
#pragma once

#include <yajl/yajl_gen.h>

#include "base/buffer.h"

/* Released by json_end(), which adds the newline. */
yajl_gen json_begin(struct buffer *out);
void json_end(yajl_gen json, struct buffer *out);

void json_object(yajl_gen json, const char *key);
void json_array(yajl_gen json, const char *key);

/* Bytes that are not printable UTF-8 are written as \xNN. NULL is null. */
void json_string(yajl_gen json, const char *key, const char *value);
void json_integer(yajl_gen json, const char *key, int64_t value);
void json_boolean(yajl_gen json, const char *key, bool value);

/* NaN is null. */
void json_real(yajl_gen json, const char *key, double value);

struct real_text {
    char text[32];
};

/* With the fewest digits, from 15 up, that read back as the same double. */
struct real_text real_format(double value);
