/* An error message, to which each caller can add context. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* In a PRINTF_LIKE function, formats its arguments into the array `text`. */
#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

enum error_kind {
    ERROR_CONFIG = 1, /* An option that is malformed or unknown. */
    ERROR_INPUT,      /* Input that was refused; sending it again will not help. */
    ERROR_RESOURCE,
    ERROR_STORE,   /* The database cannot be written now, but may be later. */
    ERROR_DAMAGED, /* The database is corrupt or inconsistent, so a retry would fail too. */
    ERROR_DEVICE,
    ERROR_NETWORK,
};

struct error {
    enum error_kind kind;
    char text[768]; /* For the operator: "open bars.db: migrate: disk is full". */
};

/* Sets the error. Returns false, as do the three functions below. */
PRINTF_LIKE(3) bool error_set(struct error *err, enum error_kind kind, const char *format, ...);

/* Sets the error to the message followed by errno's description. */
PRINTF_LIKE(3) bool error_errno(struct error *err, enum error_kind kind, const char *format, ...);

/* Prepends "MESSAGE: ". */
PRINTF_LIKE(2) bool error_wrap(struct error *err, const char *format, ...);

/* Appends "; MESSAGE". */
PRINTF_LIKE(2) bool error_advise(struct error *err, const char *format, ...);
