/* The reference client. A named stream resumes where the daemon says, and retries after any failure
 * of the connection; a plain one is tried once, since the daemon cannot say what it has. */
#pragma once

#include "cli/client/outbox.h"

struct sender_settings {
    const char *address;
    const char *hello; /* With its newline. */
    bool named;
    int64_t retry_s;
};

/* Gives the daemon's `done` line, and whether any of the lines sent were rejected. */
MUST_USE bool sender_run(const struct sender_settings *settings, struct outbox *outbox,
                         struct buffer *done, bool *rejected, struct error *err);
