/* A failure, with the context that it gained on its way up. */
#pragma once

#include <stdbool.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

enum error_kind {
    ERROR_CONFIG = 1, /* An option that is malformed or unknown. */
    ERROR_INPUT,      /* Input that was refused; sending it again will not help. */
    ERROR_RESOURCE,
    ERROR_STORE,   /* The database cannot be written now, but may be later. */
    ERROR_DAMAGED, /* It is corrupt or contradicts itself, so a retry fails alike. */
    ERROR_DEVICE,
    ERROR_NETWORK,
};

struct error {
    enum error_kind kind;
    char text[768]; /* For the operator: "open bars.db: migrate: disk is full". */
};

/* Records a cause. Like the three below, returns false. */
PRINTF_LIKE(3) bool error_set(struct error *err, enum error_kind kind, const char *format, ...);

/* Records the message, followed by errno's. */
PRINTF_LIKE(3) bool error_errno(struct error *err, enum error_kind kind, const char *format, ...);

/* Puts "MESSAGE: " in front. */
PRINTF_LIKE(2) bool error_wrap(struct error *err, const char *format, ...);

/* Puts "; MESSAGE" behind. */
PRINTF_LIKE(2) bool error_advise(struct error *err, const char *format, ...);
