/* Whether options ask for NATS JetStream. Available in every build. */
#pragma once

#include "config/options.h"

static inline bool broker_is_named(const struct options *options)
{
    bool named = false;
    for (enum option_id id = OPTION_BROKER; id <= OPTION_PARTITIONS; id++) {
        named |= options_text(options, id) != NULL;
    }
    return named;
}

/* Defined only in a build without libnats. Sets an error that says so, and returns false. */
bool broker_refuse(struct error *err);
