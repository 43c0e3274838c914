/* The reference client of the wire protocol. A named stream retries after any connection failure,
 * and resumes at the position that the daemon reports. A plain connection is not retried once it
 * has begun, because the daemon cannot report what it received. */
#pragma once

#include "cli/client/send_buffer.h"

struct sender_settings {
    const char *address;
    const char *hello; /* With its newline. */
    bool named;
    int64_t retry_s;
};

/* Gives the daemon's `done` line, and whether any of the lines sent were rejected. */
MUST_USE bool sender_run(const struct sender_settings *settings, struct send_buffer *buffer,
                         struct buffer *done, bool *rejected, struct error *err);
