/* Whether options ask for NATS JetStream. Available in every build. */
#pragma once

#include "base/memory.h"
#include "config/options.h"

static inline bool broker_is_named(const struct options *options)
{
    static const enum option_id ids[] = {OPTION_BROKER,    OPTION_BROKER_CREDENTIALS,
                                         OPTION_BROKER_CA, OPTION_JETSTREAM,
                                         OPTION_SUBJECT,   OPTION_PARTITIONS};
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        named |= options_text(options, ids[i]) != NULL;
    }
    return named;
}

/* Defined only in a build without libnats. Sets an error that says so, and returns false. */
bool broker_refuse(struct error *err);
