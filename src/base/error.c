#include "base/error.h"

#include <errno.h>
#include <string.h>

static void append(struct error *err, const char *separator, const char *text)
{
    size_t used = strlen(err->text);
    snprintf(err->text + used, sizeof err->text - used, "%s%s", separator, text);
}

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    err->kind = kind;
    FORMAT_INTO(err->text, format);
    return false;
}

bool error_errno(struct error *err, enum error_kind kind, const char *format, ...)
{
    char cause[128];
    const char *message = strerror_r(errno, cause, sizeof cause);
    err->kind = kind;
    FORMAT_INTO(err->text, format);
    append(err, ": ", message);
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    FORMAT_INTO(err->text, format);
    append(err, ": ", cause.text);
    return false;
}

bool error_advise(struct error *err, const char *format, ...)
{
    char advice[sizeof err->text];
    FORMAT_INTO(advice, format);
    append(err, "; ", advice);
    return false;
}
