/* `send --broker`. */
#pragma once

#include "cli/client/batcher.h"
#include "config/options.h"

/* Publishes the batcher's input, and appends a line of totals to `done`. Each message is stored
 * once, and each symbol's are stored in order. For a file, it skips what the stream already has. */
MUST_USE bool broker_publish(const struct options *options, struct batcher *batcher,
                             struct buffer *done, struct error *err);
