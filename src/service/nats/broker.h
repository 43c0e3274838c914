/* NATS JetStream, as the rest of candled sees it. A build without it refuses by name. */
#pragma once

#include "service/daemon.h"

/* Reads the stream of each [source] that names a broker. */
extern const struct service service_broker;

static inline bool broker_is_named(const struct options *options)
{
    bool named = false;
    for (enum option_id id = OPTION_BROKER; id <= OPTION_PARTITIONS; id++) {
        named |= options_text(options, id) != NULL;
    }
    return named;
}

/* Only in such a build. Returns false. */
bool broker_refuse(struct error *err);
