#include "base/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void on_output(void *buffer, const char *data, size_t length)
{
    buffer_append(buffer, data, length);
}

yajl_gen json_begin(struct buffer *out)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, on_output, out);
    return json;
}

void json_end(yajl_gen json, struct buffer *out)
{
    yajl_gen_free(json);
    buffer_append(out, "\n", 1);
}

static void put_string(yajl_gen json, const char *text)
{
    if (text != NULL) {
        yajl_gen_string(json, (const unsigned char *)text, strlen(text));
    }
}

void json_object(yajl_gen json, const char *key)
{
    put_string(json, key);
    yajl_gen_map_open(json);
}

void json_array(yajl_gen json, const char *key)
{
    put_string(json, key);
    yajl_gen_array_open(json);
}

void json_string(yajl_gen json, const char *key, const char *value)
{
    char shown[4096];
    put_string(json, key);
    if (value == NULL) {
        yajl_gen_null(json);
    } else {
        put_string(json, text_show(text_of(value), shown, sizeof shown));
    }
}

void json_integer(yajl_gen json, const char *key, int64_t value)
{
    put_string(json, key);
    yajl_gen_integer(json, value);
}

void json_boolean(yajl_gen json, const char *key, bool value)
{
    put_string(json, key);
    yajl_gen_bool(json, value);
}

void json_real(yajl_gen json, const char *key, double value)
{
    struct real_text real = real_format(value);
    put_string(json, key);
    if (isfinite(value)) {
        yajl_gen_number(json, real.text, strlen(real.text));
    } else {
        yajl_gen_null(json);
    }
}

struct real_text real_format(double value)
{
    struct real_text real;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(real.text, sizeof real.text, "%.*g", digits, value);
        if (strtod(real.text, NULL) == value) {
            break;
        }
    }
    return real;
}
