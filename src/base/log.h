/* One line a message on standard error, from any thread. Control characters and bytes that are not
 * UTF-8 are escaped, so input cannot forge a line. Under systemd, lines carry their priority. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* The priorities of syslog. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6 };

PRINTF_LIKE(2) void log_write(enum log_level level, const char *format, ...);

#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)

/* Rate limit for messages that clients can trigger at will. Zeroed is ready for use. */
struct log_gate {
    atomic_llong since_ns, lines;
};

#define LOG_LINES_PER_MINUTE 120

/* log_write(), limited to LOG_LINES_PER_MINUTE. Logs one warning when the limit is reached. */
PRINTF_LIKE(3)
void log_gated(struct log_gate *limiter, enum log_level level, const char *format, ...);
