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

/* Lets through LOG_GATE_LINES a minute of what input can cause at will. Zeroed is open. */
struct log_gate {
    atomic_llong since_ns, lines;
};

#define LOG_GATE_LINES 120

/* log_write(), unless the gate has shut for this minute. It says so when it does. */
PRINTF_LIKE(3) void log_gated(struct log_gate *gate, enum log_level level, const char *format, ...);
