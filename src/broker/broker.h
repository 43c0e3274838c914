/* NATS JetStream, as the rest of candled sees it. In a build without it, both refuse by name. */
#pragma once

#include "client/sorter.h"
#include "daemon/daemon.h"

/* Reads the stream of each [source] that names a broker. */
extern const struct service service_broker;

/* Publishes the sorter's input, and appends a line of totals to `done`. Each message is stored
 * once, and each symbol's are stored in order. Of a file, it leaves out what the stream already
 * has. */
MUST_USE bool broker_publish(const struct options *options, struct sorter *sorter,
                             struct buffer *done, struct error *err);

static inline bool broker_is_named(const struct options *options)
{
    bool named = false;
    for (enum option_id id = OPTION_BROKER; id <= OPTION_PARTITIONS; id++) {
        named |= options_text(options, id) != NULL;
    }
    return named;
}
