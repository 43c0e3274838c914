/* `send --broker`. */
#pragma once

#include "cli/client/sorter.h"
#include "config/options.h"

/* Publishes the sorter's input, and appends a line of totals to `done`. Each message is stored
 * once, and each symbol's are stored in order. Of a file, it leaves out what the stream already
 * has. */
MUST_USE bool broker_publish(const struct options *options, struct sorter *sorter,
                             struct buffer *done, struct error *err);
