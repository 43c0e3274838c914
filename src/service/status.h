/* What `candled status` shows. */
#pragma once

#include "service/daemon.h"

/* The size of the database's file with `suffix` after its name, or 0. */
int64_t status_file_bytes(const struct daemon *daemon, const char *suffix);

/* Any thread. */
void status_write(const struct daemon *daemon, bool as_json, struct buffer *out);
