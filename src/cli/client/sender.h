/* The reference client of the wire protocol. A named stream retries after any connection failure,
 * and resumes at the position that the daemon reports. A plain connection is not retried once it
 * has begun, because the daemon cannot report what it received. */
#pragma once

#include "cli/client/send_buffer.h"
#include "config/options.h"

/* `hello` has its newline. Gives the daemon's `done` line, and whether any record was rejected. */
MUST_USE bool sender_run(const struct options *options, const char *hello,
                         struct send_buffer *buffer, struct buffer *done, bool *rejected,
                         struct error *err);
